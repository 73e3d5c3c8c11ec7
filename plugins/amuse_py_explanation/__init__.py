"""What a model listens to: the step `explanation`, and `explain` for one song."""

from typing import Any

import pluggy


# `amuse-py --help` loads this package for its command, and should not wait for numpy.
@pluggy.HookimplMarker("amuse_py")
def amuse_plugins() -> list[Any]:
    from amuse_py_explanation.step import ExplanationStep

    return [ExplanationStep]
