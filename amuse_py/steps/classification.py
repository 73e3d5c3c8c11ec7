"""The `classification` step."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from amuse_py.data.export import Picked, Results, block, stack
from amuse_py.engine.model import Model, read_model
from amuse_py.engine.question import Question, strongest
from amuse_py.engine.shelf import first_rows
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import Floats
from amuse_py.steps.base import MODELS, TRACKS, Reference, Step, blaming
from amuse_py.steps.misfits import readable, readable_by
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.tables import answering, naming
from amuse_py.steps.track_files import track_names
from amuse_py.steps.trainer import Trainer
from amuse_py.steps.tuning import Fitting
from amuse_py.steps.vector_files import row_names
from amuse_py.taskfile.axes import Labels, PlacedError
from amuse_py.taskfile.models import ClassificationKeys


class Predictions:
    """What a model says of each item, and of each of their windows."""

    def __init__(self, model: Model, vectors: Vectors, labels: Labels) -> None:
        self.model, self.vectors, self.labels = model, vectors, labels
        self.scores = list(zip(model.questions, model.scores(vectors.matrix()), strict=True))

    def of_tracks(self) -> Results:
        names = {**self.labels, **naming(self.vectors, np.arange(len(self.vectors.counts)))}
        return stack(
            block(names | self._answers(question, scores)) for question, scores in self.scores
        )

    def of_windows(self) -> Results:
        names = row_names(self.labels, self.vectors)
        return stack(
            block(names | answering(question, scores.argmax(axis=1), scores, None))
            for question, scores in self.scores
        )

    def timelines(self) -> Iterator[tuple[int, str]]:
        """Each item with its Audacity labels: a region for each run of equal predictions."""
        spans = self.vectors.spans()
        firsts = first_rows(self.vectors.counts)
        for item, rows in enumerate(map(slice, firsts, firsts + self.vectors.counts)):
            regions: list[tuple[float, float, str]] = []
            for question, scores in self.scores:
                regions += _regions(question, scores[rows], spans[rows])
            yield item, "".join(_label_line(*region) for region in sorted(regions))

    def _answers(self, question: Question, scores: Floats) -> dict[str, Any]:
        dataset, rows = self.vectors.dataset, self.vectors.track
        known = question.column in dataset.cells
        truth = strongest(question.memberships(dataset, strict=False))[rows] if known else None
        cells = answering(question, *self.model.learner.decide(scores, self.vectors.counts), truth)
        if known and not question.is_yes_or_no:  # It may be a class that the model has never met.
            cells["truth"] = Picked(dataset.cells[question.column], rows)
        return cells


def _label_line(start: float, end: float, text: str) -> str:
    return f"{start:.6f}\t{end:.6f}\t{' '.join(text.split())}\n"


def _regions(
    question: Question, scores: Floats, spans: Floats
) -> Iterator[tuple[float, float, str]]:
    # Overlapping windows meet half-way.
    meetings = (spans[:-1, 1] + spans[1:, 0]) / 2
    starts = np.maximum(spans[:, 0], np.r_[-np.inf, meetings]).tolist()
    ends = np.minimum(spans[:, 1], np.r_[meetings, np.inf]).tolist()
    for answer, run in groupby(enumerate(scores.argmax(axis=1).tolist()), key=lambda pair: pair[1]):
        rows = [row for row, _ in run]
        name = question.classes[answer]
        if not question.category:
            yield starts[rows[0]], ends[rows[-1]], name
        elif not question.is_yes_or_no:
            yield starts[rows[0]], ends[rows[-1]], f"{question.category}={name}"
        elif answer:
            yield starts[rows[0]], ends[rows[-1]], question.category


class Request(NamedTuple):
    stream: Stream
    model: Model | Trainer

    def vectors(self, run: Run, model: Model) -> Vectors:
        return run.vectors(self.stream, model.recipe, model.columns)


class ClassificationStep(Step[ClassificationKeys, Request]):
    takes = TRACKS

    def references(self, keys: ClassificationKeys) -> Iterable[Reference]:
        yield from super().references(keys)
        trainings = [step.id for step in self.earlier if step.text.type in MODELS]
        if keys.model is None and not trainings:
            cause = "this key is required. Name a model file or a training step."
            raise PlacedError(("model",), cause)
        if keys.model is None or self.find(keys.model):
            yield Reference("model", keys.model or trainings[-1], MODELS)

    def make(self, keys: ClassificationKeys, inputs: Mapping[str, Any]) -> Request:
        with blaming("model"):
            model = inputs.get("model")
            if model is None:
                model = read_model(self.file(keys.model or "", "training"), self.task.registry)
            if isinstance(model, Trainer):
                stream = readable_by(inputs["input"], model)
            else:
                stream = readable(inputs["input"], model.columns, model.recipe is not None)
        if keys.windows and stream.is_ready:
            cause = "a timeline needs audio, but the input is ready vectors"
            raise PlacedError(("windows",), cause)
        return Request(stream, model)

    def want_tracks(self, run: Run) -> None:
        self.timelines: list[list[list[str]]] = []
        for (_, keys, request), folder in zip(self.instances, self.folders(), strict=True):
            if isinstance(request.model, Trainer):
                request.model.want_tracks(run)
                request.model.want_test(run, request.stream)
            else:
                request.vectors(run, request.model)
            count = len(request.stream.versions)
            copies = [f".{copy}" for copy in range(count)] if count > 1 else [""]
            names = track_names(request.stream.dataset) if keys.windows else []
            stems = (f"{self.id}/timelines/{folder}{name}" for name in names)
            files = [[f"{stem}{copy}.txt" for copy in copies] for stem in stems]
            self.timelines.append(files)
            run.reserved.update(*files)
        run.reserved |= {self._table("predictions"), self._table("windows")}

    def _table(self, name: str) -> str:
        return f"{self.id}/{name}.{self.extension}"

    def want_fits(self, run: Run) -> None:
        self.models = [
            Fitting(run, model, stream) if isinstance(model, Trainer) else model
            for _, _, (stream, model) in self.instances
        ]

    def write(self, run: Run) -> None:
        tracks, windows = [], []
        asked = zip(self.instances, self.models, self.timelines, strict=True)
        for (labels, keys, request), given, files in asked:
            model = given.model() if isinstance(given, Fitting) else given
            vectors = request.vectors(run, model)
            predictions = Predictions(model, vectors, labels)
            tracks.append(predictions.of_tracks())
            if keys.windows:
                windows.append(predictions.of_windows())
                for item, text in predictions.timelines():
                    with run.output.open(files[vectors.track[item]][vectors.copy[item]]) as file:
                        file.write(text.encode())
        run.write_table(self._table("predictions"), stack(tracks))
        if windows:
            run.write_table(self._table("windows"), stack(windows))
