"""The `separation` step."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from amuse_py.data.dataset import Dataset, from_folder, from_table
from amuse_py.engine.sound import Learned, Separation
from amuse_py.engine.teaching import Examples
from amuse_py.plugin import ORIGINAL, AmuseError, Separator, suggest
from amuse_py.steps.audio import AudioStep
from amuse_py.steps.base import TRACKS, Reference, audio_only, blaming
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.taskfile.axes import PlacedError
from amuse_py.taskfile.models import SeparationKeys


def separation_by(keys: SeparationKeys, taught: Iterable[str] = ()) -> Separation:
    """Refuse a source that the method neither knows nor is `taught` by examples."""
    offered = [ORIGINAL, *keys.method.sources(None), *taught]
    for index, source in enumerate(keys.sources):
        if source not in offered:
            cause = f"{keys.method.name} cannot separate '{source}'. {suggest(source, offered)}"
            raise PlacedError(("sources", index), cause)
    return Separation(keys.method, tuple(dict.fromkeys(keys.sources)), keys.seed)


def _examples(keys: SeparationKeys, dataset: Dataset) -> Examples:
    if type(keys.method).learn is Separator.learn:
        raise AmuseError(f"{keys.method.name} cannot learn from examples. Choose another method.")
    usual = (name for name in ("label", "instrument") if name in dataset.cells)
    labels = dataset.labels(keys.label or next(usual, "label"))
    return [(label, track) for label, track in zip(labels, dataset.tracks, strict=True) if label]


class SeparationStep(AudioStep[SeparationKeys]):
    takes = TRACKS

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read: dict[str, Dataset] = {}
        self.taught: dict[Hashable, tuple[Separation, Examples]] = {}

    def references(self, keys: SeparationKeys) -> Iterable[Reference]:
        yield from super().references(keys)
        if self.find(keys.examples):
            yield Reference("examples", keys.examples, ("dataset",))

    def make(self, keys: SeparationKeys, inputs: Mapping[str, Any]) -> Stream:
        stream = audio_only(inputs["input"])
        if not keys.examples:
            return replace(stream, separation=separation_by(keys))
        with blaming("examples"):
            named = inputs.get("examples")
            dataset = named.dataset if named else self._read(keys.examples)
            examples = _examples(keys, dataset)
        separation = separation_by(keys, (label for label, _ in examples))
        # All choices of sources share what is learned.
        key = keys.method, keys.seed, keys.label, dataset
        first, _ = self.taught.setdefault(key, (replace(separation, learned=Learned()), examples))
        separation = replace(separation, learned=first.learned)
        return replace(stream, separation=separation, examples=dataset)

    def _read(self, name: str) -> Dataset:
        if name not in self.read:
            path = self.file(name, "dataset")
            self.read[name] = from_folder(path) if path.is_dir() else from_table(path)
        return self.read[name]

    def want_tracks(self, run: Run) -> None:
        for separation, examples in self.taught.values():
            run.teaching.want(separation, examples)
        super().want_tracks(run)
