"""Help for those who have few labels: similar tracks, what to label next, and wrong labels."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_labelling.steps import LabelIssues, Similarity, Suggestion


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [LabelIssues, Similarity, Suggestion]
