"""Writes docs/reference/ from the docstrings: python -m scripts.reference"""

from importlib.metadata import distribution
from pathlib import Path

from amuse_py.authoring.reference import pages
from amuse_py.plugin import Registry
from amuse_py.plugin.registry import GROUP

FOLDER = Path(__file__).parents[1] / "docs" / "reference"


def first_party() -> Registry:
    """Our own plugins, whatever else is installed."""
    registry = Registry()
    for entry in distribution("amuse-py").entry_points.select(group=GROUP):
        registry.register(entry.load())
    return registry


def main() -> None:
    written = pages(first_party())
    for stale in FOLDER.glob("*.md"):
        stale.unlink()
    for name, text in written.items():
        (FOLDER / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
