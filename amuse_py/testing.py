"""For the tests of a plugin package. docs/reference/plugin_checks.md lists the checks."""

from collections.abc import Collection, Sequence

from amuse_py.data.host import Files
from amuse_py.plugin import Column, Plugin, Registry
from amuse_py.plugin.checks import ContractError, Fixtures, faults
from amuse_py.training.array_fit import fit_arrays

__all__ = ["ContractError", "check_plugin"]


def check_plugin(
    plugin: Plugin,
    *,
    skip: Collection[str] = (),
    columns: Sequence[Column] = Fixtures.columns,
    registry: Registry | None = None,
) -> None:
    """Raise `ContractError` with every check that a plugin of any kind fails.

    `skip` names checks to leave out. `columns` are those that a transform or classifier is fitted
    on. `registry` has the plugins that this one refers to by name; by default those installed.
    """
    fixtures = Fixtures(Files(), registry or Registry.installed(), fit_arrays, columns)
    if found := faults(plugin, fixtures, skip):
        raise ContractError(plugin.name, found) from next(iter(found.values()))
