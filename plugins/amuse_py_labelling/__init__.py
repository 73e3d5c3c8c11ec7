"""Help for those who have few labels: similar tracks, what to label next, and wrong labels."""

from typing import Any

import pluggy


# `amuse-py --help` loads this package for its command, and should not wait for numpy.
@pluggy.HookimplMarker("amuse_py")
def amuse_plugins() -> list[Any]:
    from amuse_py_labelling.steps import LabelIssues, Similarity, Suggestion

    return [LabelIssues, Similarity, Suggestion]
