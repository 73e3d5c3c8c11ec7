"""For each degradation and separation step, one of its tracks in every sound that it makes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from amuse_py.data.dataset import Dataset
from amuse_py.engine.journal import Journal
from amuse_py.engine.shelf import Shelf
from amuse_py.engine.sound import Sound, Version
from amuse_py.engine.tracks import TrackWork
from amuse_py.plugin import ORIGINAL
from amuse_py.steps.base import Step
from amuse_py.steps.degradation import DegradationStep
from amuse_py.steps.excerpts import EXCERPTS, Excerpts
from amuse_py.steps.run import Run
from amuse_py.steps.separation import SeparationStep

MOST_SOUNDS = 20
MOST_GALLERIES = 4


class Gallery(NamedTuple):
    key: str
    step: str
    of_stems: bool
    track: str
    titles: Sequence[str]
    left_out: int
    excerpts: dict[str, Any]


def make_galleries(
    run: Run, steps: Sequence[Step[Any, Any]], time_limit: float | None
) -> list[Gallery]:
    """Call it after the per-track work. Excerpts are cached, but are not counted as results."""
    work = TrackWork(run.store, run.executor, Journal(quiet=True))
    work.contents = run.tracks.contents
    wanted: list[tuple[DegradationStep | SeparationStep, list[str], Dataset, Shelf]] = []
    for step in [s for s in steps if isinstance(s, DegradationStep | SeparationStep)]:
        titled = _distinct(_stems(step) if isinstance(step, SeparationStep) else _copies(step))
        example = _example(run, step.instances[0].value.dataset)
        if len(titled) > 1 and example and len(wanted) < MOST_GALLERIES:
            product = Excerpts([sound for _, sound in titled[:MOST_SOUNDS]])
            shelf = work.want(example, product, [EXCERPTS])
            wanted.append((step, [title for title, _ in titled], example, shelf))
    if not wanted:
        return []
    work.settle()
    work.run(time_limit)
    for failure in work.failed():
        run.journal.warn("the report has no example from {path}: {reason}".format(**failure))
    galleries = []
    for step, titles, example, shelf in wanted:
        (number,) = work.numbers(example)
        if excerpts := shelf.info[shelf.slot[number]]:
            gallery = Gallery(
                key=shelf.product.key + work.keys[number],
                step=step.id,
                of_stems=isinstance(step, SeparationStep),
                track=example.tracks[0].name,
                titles=titles[:MOST_SOUNDS],
                left_out=len(titles[MOST_SOUNDS:]),
                excerpts=excerpts,
            )
            galleries.append(gallery)
    return galleries


def _example(run: Run, dataset: Dataset) -> Dataset | None:
    """Of the tracks that the run has used, the middle one of those with the fewest flags."""
    tracks = run.tracks.tracks
    usable = set(tracks) - {tracks[number] for number in run.tracks.failures}
    flags = {track["path"]: len(track["flags"]) for track in run.tracks.flags()}
    odd = {row: flags.get(t.name, 0) for row, t in enumerate(dataset.tracks) if t in usable}
    fewest = min(odd.values(), default=0)
    rows = [row for row in odd if odd[row] == fewest]
    return dataset.take([rows[len(rows) // 2]]) if rows else None


def _distinct(titled: Iterator[tuple[str, Sound]]) -> list[tuple[str, Sound]]:
    first: dict[str, tuple[str, Sound]] = {}
    for title, sound in titled:
        first.setdefault(sound.key, (title, sound))
    return list(first.values())


def _copies(step: DegradationStep) -> Iterator[tuple[str, Sound]]:
    loading = step.instances[0].value.versions[0].loading
    yield ORIGINAL, Sound(Version(loading))
    own = {axis for choice in step.text.choices for axis in choice.variant.labels} - {"seed"}
    seen = set()
    for labels, _, stream in step.instances:
        stages = stream.versions[-1].stages
        title = ", ".join(label for axis, label in labels.items() if axis in own)
        title = title or "+".join(link.name for stage in stages for link in stage.chain)
        if title not in seen:
            seen.add(title)
            yield title, Sound(Version(loading, stages))


def _stems(step: SeparationStep) -> Iterator[tuple[str, Sound]]:
    version = step.instances[0].value.versions[0]
    yield ORIGINAL, Sound(version)
    separations = [(i.labels, i.value.separation) for i in step.instances if i.value.separation]
    labels_of: dict[str, dict[str, str]] = {}
    for labels, separation in separations:
        shared = labels_of.setdefault(separation.key, dict(labels))
        labels_of[separation.key] = {a: shared[a] for a in shared if labels.get(a) == shared[a]}
    for _, separation in separations:
        method = ", ".join(labels_of[separation.key].values()) if len(labels_of) > 1 else ""
        for stem in separation.sources:
            title = f"{stem} ({method})" if method else stem
            yield title, Sound(version, separation=separation, stem=stem)
