"""Checks that a plugin keeps the contract of its kind. Authors call them by `amuse_py.testing`."""

from collections.abc import Collection
from typing import Any

from amuse_py.plugin import AmuseError, Plugin, suggest
from amuse_py.plugin.checks import audio, evaluation, frames, learning, optimization, steps
from amuse_py.plugin.checks.contract import Contract, Fixtures

__all__ = ["CONTRACTS", "ContractError", "Fixtures", "faults"]

CONTRACTS: dict[type[Plugin], type[Contract[Any]]] = {
    kind: contract
    for module in (evaluation, frames, learning, optimization, audio, steps)
    for kind, contract in module.CONTRACTS.items()
}


class ContractError(AssertionError):
    """A plugin failed checks. `faults` holds the error of each, by the check's name."""

    def __init__(self, plugin: str, faults: dict[str, Exception]) -> None:
        checks: dict[str, list[str]] = {}
        for check, error in faults.items():
            checks.setdefault(_cause(error), []).append(check)
        lines = (f"  {', '.join(names)}: {cause}" for cause, names in checks.items())
        super().__init__("\n".join([f"'{plugin}' breaks its contract:", *lines]))
        self.faults = faults


def _cause(error: Exception) -> str:
    kind = [] if isinstance(error, AssertionError | AmuseError) else [f"{type(error).__name__}:"]
    return " ".join([*kind, str(error), *getattr(error, "__notes__", ())])


def faults(plugin: Plugin, fixtures: Fixtures, skip: Collection[str] = ()) -> dict[str, Exception]:
    """Run every check of the plugin's kind. The error of each that failed, by its name."""
    if not isinstance(plugin, Plugin):
        raise TypeError("give a plugin with its parameters, such as Rolloff(), not its class")
    base = next((base for base in type(plugin).__mro__ if base in CONTRACTS), None)
    if base is None:
        raise AmuseError(f"there are no checks for the kind '{plugin.kind}'")
    contract = CONTRACTS[base](plugin, fixtures)
    checks = contract.checks()
    if name := min(set(skip) - set(checks), default=None):
        raise AmuseError(f"a {plugin.kind} has no check '{name}'. {suggest(name, checks)}")
    errors = {}
    for name in (name for name in checks if name not in skip):
        try:
            getattr(contract, f"check_{name}")()
        except Exception as error:
            errors[name] = error
    return errors
