"""The named feature sets."""

from amuse_py.plugin import Plugin

PLUGINS: list[type[Plugin]] = []
