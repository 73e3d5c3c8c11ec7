"""What steps pass on: a dataset with all that is to be done to it, from audio or from a table."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from amuse_py.data.dataset import Dataset, Track, from_files
from amuse_py.data.playlists import are_playlists, from_playlists, read_playlists
from amuse_py.data.tags import read_tags, with_tags
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.jobs.vectors import AudioVectors, TableVectors, Vectors
from amuse_py.pipeline.audio_spec import CopySpec, Separation
from amuse_py.pipeline.options import ExtractionOptions, ProcessingOptions, make_recipe
from amuse_py.pipeline.precomputed import processed_rows
from amuse_py.pipeline.recipe import Recipe, check_distinct
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.plugin import (
    Column,
    Feature,
    InvalidInputError,
    Registry,
    Signal,
    StemReader,
    abridge,
    existing,
)


@dataclass(frozen=True, eq=False)
class DatasetPlan(ABC):
    """A dataset with all that is to be done to it. Nothing is computed until a step asks."""

    dataset: Dataset
    copy_specs: tuple[CopySpec, ...]
    recipe: Recipe | None = None
    examples: tuple[Dataset, ...] = ()
    """What its separator and its features learn from."""
    queries: "DatasetPlan | None" = None
    """Further tracks that a `VectorStep` compares with these."""

    @property
    @abstractmethod
    def columns(self) -> tuple[Column, ...]:
        """The columns of the plan's vectors, once it is `vectorized`."""

    @abstractmethod
    def audio(self, purpose: str = "this step") -> "AudioPlan":
        """The plan as one of audio. Without audio, the error names this purpose."""

    @abstractmethod
    def vectorized(self, registry: Registry, options: ProcessingOptions | None = None) -> Self:
        """The plan with this processing, or else with the defaults for whatever it lacks."""

    @abstractmethod
    def check_readable(self, recipe: Recipe | None, columns: Sequence[Column]) -> None:
        """Refuse a model with this recipe and these columns if it cannot read these tracks."""

    @abstractmethod
    def request(
        self,
        work: Schedulers,
        recipe: Recipe | None,
        columns: Sequence[Column],
        facts: Collection[str] = (),
    ) -> Vectors:
        """The tracks as such a model reads them. The first call must precede the per-track work."""

    def undegraded(self) -> Self:
        return replace(self, copy_specs=(CopySpec(self.dataset.loading),))

    def with_queries(self, queries: "DatasetPlan | Sequence[str]", folder: Path) -> Self:
        """The plan with queries: another step's tracks, or named tracks and files."""
        if not isinstance(queries, DatasetPlan):
            names = [track.name for track in self.dataset.tracks]
            if set(queries) <= set(names):
                dataset = self.dataset.take([i for i, name in enumerate(names) if name in queries])
            else:
                try:
                    files = [str(existing(name, folder)) for name in queries]
                except ValueError as error:
                    raise InvalidInputError(str(error)) from None
                files = [song for file in files for song in _songs(file)]
                dataset = with_tags(from_files(files), lambda paths: list(map(read_tags, paths)))
            queries = plan_of(replace(dataset, loading=self.dataset.loading))
        queries.check_readable(self.recipe, self.columns)
        return replace(self, queries=queries)

    def require_columns(self, *names: str) -> None:
        self.dataset.metadata.require(*names)


@dataclass(frozen=True, eq=False)
class AudioPlan(DatasetPlan):
    separation: Separation | None = None
    extraction: ExtractionOptions | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.recipe.columns if self.recipe else ()

    def audio(self, purpose: str = "this step") -> "AudioPlan":
        return self

    def signal(self, tracks: TrackScheduler, row: int, recipe: Recipe | None) -> Signal:
        """The first copy of a track as a recipe loads it, decoded in this process."""
        track = self.dataset.tracks[row]
        audio_spec = audio_recipe(recipe).audio_specs(self.copy_specs[0])[0].mixture
        return TrackRenderer(track, tracks.hashes.seed_key(track), [audio_spec]).signal(audio_spec)

    def vectorized(self, registry: Registry, options: ProcessingOptions | None = None) -> Self:
        if self.recipe and not options:
            return self
        loading = self.dataset.loading
        recipe = make_recipe(registry, loading, self.separation, self.extraction, options)
        return replace(self, recipe=recipe)

    def check_readable(self, recipe: Recipe | None, columns: Sequence[Column]) -> None:
        self.check_separable(audio_recipe(recipe).separation)

    def check_separable(self, separation: Separation | None) -> None:
        """Refuse stems from files for audio that is not the files' own."""
        if not (separation and isinstance(separation.method, StemReader)):
            return
        is_degraded = any(copy_spec.chains for copy_spec in self.copy_specs)
        if is_degraded or any(track.generated for track in self.dataset.tracks):
            raise InvalidInputError(
                f"{separation.method.name} reads the stems of files, but these tracks are "
                f"{'degraded' if is_degraded else 'generated'}. Write them as audio, separate "
                "that with your tool, and take the written index.csv as the dataset."
            )

    def request(
        self,
        work: Schedulers,
        recipe: Recipe | None,
        columns: Sequence[Column],
        facts: Collection[str] = (),
    ) -> Vectors:
        recipe = audio_recipe(recipe)
        key = self.dataset, recipe.key, *(copy.key for copy in self.copy_specs)
        if key not in work.vectors:
            work.vectors[key] = AudioVectors(work.tracks, self.dataset, self.copy_specs, recipe)
        work.measure_inputs.request(facts, work.vectors[key], self.copy_specs, recipe)
        return work.vectors[key]


@dataclass(frozen=True, eq=False)
class TablePlan(DatasetPlan):
    """Ready vectors, or ready frames."""

    features: tuple[str, ...] = ()
    processed: Mapping[Track, Track] = field(default_factory=dict)
    """Each track with the rows that stand for it after a processing step."""

    @property
    def columns(self) -> tuple[Column, ...]:
        # Written vectors of several stems have a stem before every name: `drums.mfcc_1`.
        if all("." in name for name in self.features):
            return tuple(Column(name, name.partition(".")[0]) for name in self.features)
        return tuple(map(Column, self.features))

    def audio(self, purpose: str = "this step") -> AudioPlan:
        raise InvalidInputError(f"{purpose} needs audio, but its input is ready vectors")

    def vectorized(self, registry: Registry, options: ProcessingOptions | None = None) -> Self:
        if options is None:
            return self

        def refuse(plugin: str, feature: str) -> Feature:
            raise InvalidInputError(f"{plugin} needs audio, but the input is ready frames")

        processing = options.processing(refuse)
        tracks = {t: t.vectors for t in self.dataset.tracks if t.vectors is not None}
        if all(len(rows) == 1 for rows in tracks.values()):
            raise InvalidInputError(
                "this step needs audio or frames, but its input is ready vectors"
            )
        check_distinct(features := tuple(processing.frame_columns(self.features)))
        processed = {track: processed_rows(track, processing) for track in tracks}
        return replace(self, features=features, processed=processed)

    def check_readable(self, recipe: Recipe | None, columns: Sequence[Column]) -> None:
        if lacking := sorted({column.name for column in columns} - set(self.features)):
            source = self.dataset.metadata.source
            raise InvalidInputError(
                f"{source} lacks features that the model needs: {abridge(lacking)}"
            )

    def request(
        self,
        work: Schedulers,
        recipe: Recipe | None,
        columns: Sequence[Column],
        facts: Collection[str] = (),
    ) -> Vectors:
        key = self.dataset, tuple(columns), next(iter(self.processed.values()), None)
        if key not in work.vectors:
            rows = self.features, self.processed
            work.vectors[key] = TableVectors(work.tracks, self.dataset, columns, *rows)
        return work.vectors[key]


def plan_of(dataset: Dataset) -> DatasetPlan:
    """The plan that reads a dataset unchanged."""
    copies = (CopySpec(dataset.loading),)
    if dataset.features is None:
        return AudioPlan(dataset, copies)
    return TablePlan(dataset, copies, features=dataset.features)


def audio_recipe(recipe: Recipe | None) -> Recipe:
    if recipe is None:
        raise InvalidInputError("the model was trained on ready vectors, so it cannot read audio")
    return recipe


def _songs(file: str) -> list[str]:
    """An audio file, or the files that a playlist names."""
    if not are_playlists(Path(file)):
        return [file]
    listed = from_playlists(read_playlists(Path(file), {}, None), "label")
    return [track.files[0] for track in listed.tracks]
