"""First-party plugins: processing."""

from amuse_py.plugin import Plugin, hookimpl


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return []
