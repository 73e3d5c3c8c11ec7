"""The timbre features."""

from amuse_py.plugin import Plugin

PLUGINS: list[type[Plugin]] = []
