"""The `separation` step."""

from collections.abc import Iterable, Mapping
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


class SeparationStep(AudioStep[SeparationKeys]):
    takes = TRACKS

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read: dict[str, Dataset] = {}
        self.lessons: dict[Any, tuple[Separation, Examples]] = {}

    def references(self, keys: SeparationKeys) -> Iterable[Reference]:
        yield from super().references(keys)
        if self.find(keys.examples):
            yield Reference("examples", keys.examples, ("dataset",))

    def make(self, keys: SeparationKeys, inputs: Mapping[str, Any]) -> Stream:
        stream = audio_only(inputs["input"])
        separation = Separation(keys.method, tuple(dict.fromkeys(keys.sources)), keys.seed)
        offered = [ORIGINAL, *keys.method.sources(None)]
        dataset = None
        if keys.examples:
            with blaming("examples"):
                dataset = (
                    inputs["examples"].dataset
                    if "examples" in inputs
                    else self._read(keys.examples)
                )
                separation, examples = self._lesson(keys, separation, dataset)
            offered += [label for label, _ in examples]
        for index, source in enumerate(keys.sources):
            if source not in offered:
                cause = f"{keys.method.name} cannot separate '{source}'. {suggest(source, offered)}"
                raise PlacedError(("sources", index), cause)
        return replace(stream, separation=separation, examples=dataset)

    def _read(self, name: str) -> Dataset:
        if name not in self.read:
            path = self.file(name, "dataset")
            self.read[name] = from_folder(path) if path.is_dir() else from_table(path)
        return self.read[name]

    def _lesson(
        self, keys: SeparationKeys, separation: Separation, dataset: Dataset
    ) -> tuple[Separation, Examples]:
        """The separation with what it is to learn, which all choices of sources share."""
        if type(keys.method).learn is Separator.learn:
            raise AmuseError(
                f"{keys.method.name} cannot learn from examples. Choose another method."
            )
        usual = (name for name in ("label", "instrument") if name in dataset.cells)
        column = keys.label or next(usual, "label")
        labelled = zip(dataset.labels(column), dataset.tracks, strict=True)
        lesson = replace(separation, learned=Learned()), [pair for pair in labelled if pair[0]]
        taught, examples = self.lessons.setdefault(
            (keys.method, keys.seed, column, dataset), lesson
        )
        return replace(separation, learned=taught.learned), examples

    def want_tracks(self, run: Run) -> None:
        for separation, examples in self.lessons.values():
            run.teaching.want(separation, examples)
        super().want_tracks(run)
