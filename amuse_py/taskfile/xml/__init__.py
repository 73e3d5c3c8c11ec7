"""The XML form of a task. docs/guides/tasks.md describes how it maps to JSON."""

from amuse_py.taskfile.xml.reading import read
from amuse_py.taskfile.xml.writing import write

__all__ = ["read", "write"]
