"""librosa's own feature functions. librosa is imported only when a task names one."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_librosa.functions import FEATURES


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return list(FEATURES)
