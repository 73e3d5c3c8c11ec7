"""The keys `examples` and `label`, which the steps whose plugins can learn have in common."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from amuse_py.data.dataset import Dataset, from_folder, from_table
from amuse_py.jobs.example_fits import Examples
from amuse_py.plugin import DataType, Input, Planning, Plugin
from amuse_py.plugin.state import Fitted
from amuse_py.steps.base import BuiltinStep


class ExamplesReader(BuiltinStep):
    """A step whose separator or features may learn from examples."""

    examples: str | None = None
    """A dataset's id, or a folder, of audio to learn from. Its files cannot also be scored."""
    label: str | None = None
    """The column that labels `examples`, as with a source. Default: `label`, else `instrument`."""

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        if self.examples in planning.earlier:
            yield Input(("examples",), self.examples, (DataType.DATASET,))

    def _read_examples(self, name: str, inputs: Mapping[str, Any], planning: Planning) -> Dataset:
        if "examples" in inputs:
            return inputs["examples"].audio("learning from examples").dataset
        path = planning.file(name, DataType.DATASET)
        read = partial(from_folder if path.is_dir() else from_table, path)
        return planning.once(("examples", path), read)

    def _examples(self, dataset: Dataset, *, labelled: bool) -> Examples:
        """Each example with its label. If `labelled`, examples without one are left out."""
        usual = (name for name in ("label", "instrument") if name in dataset.metadata)
        column = self.label or next(usual, None)
        if column is None and not labelled:
            return [("", track) for track in dataset.tracks]
        pairs = zip(dataset.labels(column or "label"), dataset.tracks, strict=True)
        return [(label, track) for label, track in pairs if label or not labelled]

    def _fitted(self, plugin: Plugin, dataset: Dataset, planning: Planning) -> Fitted:
        """The place for what the plugin learns, shared by all variants that learn the same."""
        return planning.once((plugin, self.seed, self.label, dataset), Fitted)
