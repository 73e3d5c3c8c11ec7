"""What the Python functions cost beyond their plugins: python -m tests.benchmarks.python_api"""

import csv
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import amuse_py
from amuse_py.api.arrays import recipe_of, vectors_of_audio
from amuse_py.api.plugins import installed
from amuse_py.data.host import Files
from amuse_py.plugin import Audio, Degradation, Separator
from tests.benchmarks.timing import print_table, race
from tests.support import reference


def rivals(samples, rate, model):
    """Each function, and the same work with its recipe or plugin already made."""
    audio, rng = Audio(samples, rate), np.random.default_rng(0)
    for name in ("mfcc", "recommended", "all"):
        bare = partial(vectors_of_audio, recipe_of({"features": name}, {}), audio)
        yield f"`extract`, `{name}`", partial(amuse_py.extract, samples, rate, name), bare
        if name == "recommended":
            yield "`predict_samples`", partial(model.predict_samples, samples, rate), bare
    vinyl, hpss = installed().make(Degradation, "vinyl"), installed().make(Separator, "hpss")
    yield (
        "`degrade`, `vinyl`",
        partial(amuse_py.degrade, samples, rate, "vinyl"),
        partial(vinyl.apply, audio, vinyl.draw(rng), Files()),
    )
    yield (
        "`separate`, `hpss`",
        partial(amuse_py.separate, samples, rate, method="hpss"),
        partial(hpss.separate, audio, ["drums", "harmonic"], None, rng),
    )


def main(scratch):
    with (table := reference("genres", "labels.csv")).open(encoding="utf-8") as file:
        paths = [table.parent / row["path"] for row in csv.DictReader(file)]
    steps = [{"type": "dataset", "source": "notes"}, {"type": "training", "target": "instrument"}]
    amuse_py.run({"steps": steps}, output=scratch / "out", cache=scratch, jobs=1, quiet=True)
    model = amuse_py.load_model(scratch / "out" / "training" / "model.amuse")

    samples, rate = amuse_py.read_audio(paths[0])
    times = {}
    for seconds in (1, 30):
        clip = np.resize(samples[0], seconds * rate)
        for name, call, bare in rivals(clip, rate, model):
            times.setdefault(name, []).extend(race(3, call=call, bare=bare).values())
    head = ["ms", "1 s", "1 s, bare", "30 s", "30 s, bare"]
    print_table(head, [[name, *row] for name, row in times.items()])

    vectorizer = amuse_py.Vectorizer("mfcc", cache=scratch, jobs=1)
    times = race(
        3,
        load_model=partial(amuse_py.load_model, scratch / "out" / "training" / "model.amuse"),
        predict_a_file=partial(model.predict, paths[0]),
        read_and_predict_samples=lambda: model.predict_samples(*amuse_py.read_audio(paths[0])),
        transform_1_cached=partial(vectorizer.transform, paths[:1]),
        transform_all_cached=partial(vectorizer.transform, paths),
    )
    print_table([f"{len(paths)} files", "ms"], times.items())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
