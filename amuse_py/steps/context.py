"""What a running step is given, to request work and to write its results."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial

import numpy as np

from amuse_py.cache.store import Store
from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.export import concat, table_of
from amuse_py.evaluation.cross_validation import CrossValidation
from amuse_py.evaluation.existing import ExistingScores
from amuse_py.evaluation.held_out import FoldModels
from amuse_py.evaluation.specs import ScoringSpec, ValidationSpec, validation_spec
from amuse_py.jobs.dataset_plan import DatasetPlan, audio_recipe
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import Executor
from amuse_py.pipeline.recipe import distinct_columns
from amuse_py.plugin import (
    AmuseError,
    Columns,
    Finding,
    Frames,
    Measure,
    Registry,
    Signal,
    TrackVectors,
    ValidationMethod,
)
from amuse_py.plugin.errors import abridge
from amuse_py.results.files.playlists import write_playlists
from amuse_py.results.files.previews import PreviewSet
from amuse_py.results.findings import store_finding
from amuse_py.results.writer import ResultWriter
from amuse_py.search.scheduler import SearchScheduler
from amuse_py.splits.groups import Groups
from amuse_py.training.array_fit import fit_arrays
from amuse_py.training.model_spec import ModelSpec


class RunContext(Schedulers):
    """The `Run` of the plugin API, with the further services that the built-in steps use."""

    def __init__(
        self,
        store: Store,
        executor: Executor,
        log: EventLog,
        writer: ResultWriter,
        registry: Registry,
        time_limit: float | None,
    ) -> None:
        super().__init__(store, executor, log, time_limit)
        self.writer, self.registry = writer, registry
        self.searches = SearchScheduler(self)
        self.datasets: set[Dataset] = set()
        """The datasets that the task names, before any `where`."""
        self.indexed: set[Track] = set()
        """The tracks in a written table or playlist, which needs no work on their audio."""
        self.previews: list[PreviewSet] = []
        self.mistakes: dict[str, Sequence[Dataset | None]] = {}
        """For each validation, the tracks of each data set that the report should play."""
        self.compared: dict[ScoringSpec, list[Measure]] = defaultdict(list)
        """The measures that comparisons take of each combination of a validation."""
        self._validations: dict[tuple[ScoringSpec, ...], CrossValidation | ExistingScores] = {}

    def validation(self, specs: Sequence[ScoringSpec]) -> CrossValidation | ExistingScores:
        """The same object for every step that reads these combinations."""
        trained = [spec for spec in specs if isinstance(spec, ValidationSpec)]
        made = CrossValidation(self.searches, trained) if trained else ExistingScores(self, specs)
        return self._validations.setdefault(tuple(specs), made)

    def request_vectors(self, tracks: DatasetPlan) -> Callable[[], TrackVectors]:
        for plan in filter(None, (tracks, tracks.queries)):
            self.tracks.request_duplicates(plan.dataset)
            plan.request(self, tracks.recipe, tracks.columns)
        return partial(self._track_vectors, tracks)

    def request_held_out(
        self,
        model: ModelSpec | ScoringSpec,
        test: DatasetPlan | None = None,
        method: ValidationMethod | None = None,
        seed: int = 0,
    ) -> FoldModels:
        if isinstance(model, ValidationSpec):
            if not (test or method):
                return FoldModels(self.searches, model)
            method = method or model.method
            model = model.model
        if not isinstance(model, ModelSpec):
            raise AmuseError("it trains no model. Name a training step, or a validation of one.")
        return FoldModels(self.searches, validation_spec(model, test, method, seed))

    def reserve(self, *files: str) -> None:
        self.writer.reserved.update(files)

    def write_columns(self, file: str, blocks: Iterable[Columns]) -> None:
        self.writer.write_table(file, concat(map(table_of, blocks)))

    def write_playlists(self, stem: str, columns: Columns, tracks: DatasetPlan) -> None:
        write_playlists(self.writer, stem, table_of(columns), tracks.dataset)

    def report(self, step: str, *findings: Finding) -> None:
        for finding in findings:
            store_finding(self.writer, step, finding)

    def _track_vectors(self, plan: DatasetPlan, reader: DatasetPlan | None = None) -> TrackVectors:
        """The tracks of `plan`, with the recipe and the columns of `reader`, by default its own."""
        recipe, columns = (reader or plan).recipe, (reader or plan).columns
        vectors = plan.request(self, recipe, columns)
        dataset = vectors.dataset
        rows, starts = np.unique(vectors.track, return_index=True)
        # The vectors of silence are all alike, and say nothing of any sound.
        heard = np.isin(rows, vectors.track[vectors.audible])
        if not heard.any():
            names = abridge((track.name for track in dataset.tracks), 3)
            raise AmuseError(f"every track of its input failed or is silent: {names}")
        rows, x = rows[heard], vectors.means(np.arange(len(vectors.counts)), starts)[heard]
        groups = Groups(self.tracks, [dataset]).of(dataset)[rows]
        tracks = [dataset.tracks[row] for row in rows.tolist()]
        originals = [self.tracks.duplicates.get(n, n) for n in vectors.numbers[rows].tolist()]

        def signal(index: int) -> Signal:
            return plan.audio().signal(self.tracks, int(rows[index]), recipe)

        def frames(index: int) -> dict[str, Frames]:
            shared, features = signal(index), audio_recipe(recipe).features
            names = distinct_columns(features, [[feature.name] for feature in features])
            return {name: f.of(shared) for (name,), f in zip(names, features, strict=True)}

        return TrackVectors(
            paths=[track.name for track in tracks],
            x=x,
            columns=vectors.columns,
            groups=np.unique(groups, return_inverse=True)[1],
            column=lambda name: np.array(dataset.metadata[name], object)[rows].tolist(),
            keys=list(map(_key, tracks)),
            recordings=[_key(self.tracks.tracks[number]) for number in originals],
            fit=partial(
                fit_arrays, x, registry=self.registry, case_sensitive=dataset.case_sensitive
            ),
            queries=self._track_vectors(plan.queries, plan) if plan.queries else None,
            audio=lambda index: signal(index).audio,
            frames=frames,
        )


def _key(track: Track) -> Hashable:
    return *map(os.path.normpath, track.files or [track.name]), track.start, track.end
