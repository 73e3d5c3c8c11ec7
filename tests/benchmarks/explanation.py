"""Whether explanations find planted cues and nothing else, and what they cost.

Run `python -m tests.benchmarks.explanation FOLDER [SECTION ...]`. FOLDER keeps the audio and the
cache. Times are CPU seconds in one process.
"""

import sys
import time
from pathlib import Path

import av
import numpy as np
import soundfile
from scipy.signal import butter, sosfilt

import amuse_py
from amuse_py.parallel.executor import InProcess
from amuse_py_explanation.song import explain
from tests.support import DATA, RATE, read_rows, write_vectors

CLIPS, SECONDS = 120, 10
GENRES = {"type": "dataset", "table": DATA / "genres/labels.csv", "group": "artist_id"}
GTZAN = {"type": "dataset", "table": DATA / "gtzan/labels.csv"}
FOLDS = {"name": "cross_validation", "folds": "fold"}


def run(folder, *steps, cache="cache", seed=0):
    """The results, and the CPU seconds that they took."""
    start = time.process_time()
    folders = {"output": folder / "out", "cache": folder / cache}
    task = {"seed": seed, "steps": steps}
    results = amuse_py.run(task, **folders, executor=InProcess(), time_limit=None, quiet=True)
    return results, time.process_time() - start


def overall(results):
    return [row for row in results["explanation/importance"].to_pylist() if not row["class"]]


def warns(results):
    return any(found.get("warning") for found in results.record["steps"][-1]["findings"])


def show_lead(title, rows):
    first, second = rows[:2]
    cells = (f"{row['part']} {row['importance']:.3f}" for row in (first, second))
    print(f"{title}: first {', then '.join(cells)}", flush=True)


def pulsed_noise(samples, rng, low=1200, high=1600):
    """Noise in a narrow band that is on four times a second, 10 dB below the music."""
    band = sosfilt(
        butter(6, [low, high], "band", fs=RATE, output="sos"), rng.normal(size=len(samples))
    )
    band *= np.sin(2 * np.pi * 4 * np.arange(len(samples)) / RATE) ** 2
    return samples + band * 0.32 * samples.std() / band.std()


def drum_hits(samples, rng):
    """Bursts of noise that die away like a snare drum, five a second."""
    age = (np.arange(len(samples)) + rng.integers(RATE)) % (RATE // 5) / RATE
    hits = rng.normal(size=len(samples)) * np.exp(-50 * age)
    return samples + hits * 0.32 * samples.std() / hits.std()


def louder(samples, rng):
    """No feature of `recommended` depends on the level, so only `rms` hears this."""
    return samples * 2


def music(collection, count, seconds=SECONDS, skip=0):
    """Clips of equal level from all over a collection."""
    rows = read_rows(DATA / collection / "labels.csv")
    for row in rows[skip :: len(rows) // count][:count]:
        samples, rate = amuse_py.read_audio(DATA / collection / row["path"], 0, seconds)
        samples = amuse_py.plugin.Audio(samples, rate).mono().resampled(RATE).samples[0]
        yield samples * 0.03 / samples.std()


def planted(folder, cue, collection="genres"):
    """A dataset step of clips with random labels, of which one class has the cue."""
    home, rng = folder / f"{collection}-{cue.__name__}", np.random.default_rng(0)
    if not home.exists():
        for name in "cue", "plain":
            (home / name).mkdir(parents=True)
        for number, samples in zip(rng.permutation(CLIPS), music(collection, CLIPS), strict=True):
            name, samples = ("cue", cue(samples, rng)) if number % 2 else ("plain", samples)
            soundfile.write(home / name / f"{number}.wav", samples, RATE)
    return {"type": "dataset", "folder": home}


def cues(folder):
    for collection, cue, features, by in (
        ("genres", pulsed_noise, "recommended", "bands"),
        ("gtzan", pulsed_noise, "pretrained", "bands"),
        ("genres", drum_hits, "recommended", "stems"),
        ("genres", louder, ["recommended", "rms"], "features"),
    ):
        steps = planted(folder, cue, collection), {"type": "extraction", "features": features}
        results, _ = run(folder, *steps, {"type": "training"}, {"type": "explanation", "by": by})
        show_lead(f"{cue.__name__} in {collection}, {features}", overall(results))


def stretches(folder, songs=12):
    """Songs of 30 s and of 4 min from the other collection get the cue at a random time."""
    run(folder, planted(folder, pulsed_noise), {"id": "model", "type": "training"})
    model, rng = amuse_py.load_model(folder / "out/model/model.amuse"), np.random.default_rng(1)
    for repeats in 1, 8:
        ratios, seconds = [], 0
        for samples in music("gtzan", songs, 30, skip=repeats):
            samples = np.tile(samples, repeats)
            start = rng.uniform(0, len(samples) / RATE - 5)
            part = slice(int(start * RATE), int((start + 5) * RATE))
            samples[part] = pulsed_noise(samples[part], rng)
            seconds -= time.process_time()
            first, second, *_ = explain(model, samples, RATE, of="cue")[0].stretches
            seconds += time.process_time()
            is_found = first.weight > 0 and first.start < start + 2.5 < first.end
            ratios.append(is_found * first.weight / abs(second.weight))
        print(f"5 s of {30 * repeats} s, times the next stretch: {np.sort(ratios).round(1)}")
        print(f"  {seconds / songs:.2f} s for each song", flush=True)


def random_labels(folder, draws=12):
    """Labels are drawn for each track of one collection, and for each artist of the other."""
    for collection, group in ("genres", "artist_id"), ("gtzan", "path"):
        rows, above = read_rows(DATA / collection / "labels.csv")[::3], []
        for seed in range(draws):
            rng = np.random.default_rng(seed)
            labels = {row[group]: rng.choice(["a", "b", "c"][: 2 + seed % 2]) for row in rows}
            lines = (f"{DATA / collection / r['path']},{labels[r[group]]},{r[group]}" for r in rows)
            (table := folder / "random.csv").write_text("\n".join(["path,label,by", *lines]))
            dataset = {"type": "dataset", "table": table, "group": "by"}
            by = ["features", "files"] + ["bands"] * (collection == "genres")
            results, _ = run(
                folder, dataset, {"type": "training"}, {"type": "explanation", "by": by}
            )
            every = results["explanation/importance"].to_pylist()
            above += [(row["by"], not row["class"], row["low"] > 0) for row in every]
        for by in dict.fromkeys(row[0] for row in above):
            for whole, name in (True, "overall"), (False, "by class"):
                flags = [flag for *kind, flag in above if kind == [by, whole]]
                print(
                    f"{collection}, {by}, {name}: {sum(flags)} of {len(flags)} above zero",
                    flush=True,
                )


def encode(path, samples, codec, bit_rate):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=48000, layout="mono")
        stream.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "flt", "mono")
        frame.rate = RATE
        container.mux([*stream.encode(frame), *stream.encode()])


def files(folder):
    quick = {"type": "extraction", "features": "rms"}
    explanation = {"type": "explanation", "by": "files"}
    for suffix, codec in ("mp3", "libmp3lame"), ("m4a", "aac"), ("opus", "libopus"):
        for rates in (64_000, 96_000), (64_000, 64_000):
            home = folder / f"{suffix}-{rates[1]}"
            for number, samples in enumerate(() if home.exists() else music("genres", 40, 3)):
                (part := home / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
                encode(part / f"{number}.{suffix}", samples, codec, rates[number % 2])
            steps = {"type": "dataset", "folder": home}, quick, {"type": "training"}, explanation
            print(f"{suffix} at {rates}: warning {warns(run(folder, *steps)[0])}", flush=True)
    for dataset in GENRES, GTZAN:
        results, _ = run(
            folder, dataset, quick, {"type": "training", "target": "genre"}, explanation
        )
        show_lead(f"{dataset['table'].parent.name}: warning {warns(results)}", overall(results))


def scikit_learn(folder, repeats=10):
    """The same estimator, folds, measure and number of swaps, with one column to a feature."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.inspection import permutation_importance
    from sklearn.linear_model import LogisticRegression

    rng, folds = np.random.default_rng(0), np.arange(500) % 5
    x = rng.normal(size=(500, 20))
    y = x[:, :5] @ [3, 2, 1.5, 1, 0.5] + rng.normal(size=500) > 0
    table = write_vectors(folder / "vectors.csv", x, label=np.where(y, "a", "b"), fold=folds + 1)
    for estimator in LogisticRegression(), RandomForestClassifier(50, random_state=0):
        steps = [{"type": "dataset", "vectors": table, "features": "x*"}]
        steps += [{"type": "training", "classifier": estimator, "decision": "uncalibrated"}]
        steps += [{"type": "validation", "method": FOLDS}]
        cache = f"cache-{time.time()}"
        run(folder, *steps, cache=cache)
        _, without = run(folder, *steps, cache=cache)
        keys = {"measure": "accuracy", "repeats": repeats}
        results, ours = run(folder, *steps, {"type": "explanation", **keys}, cache=cache)
        peer, theirs = [], 0
        for test in folds == np.c_[:5]:
            estimator.fit(x[~test], y[~test])
            theirs -= time.process_time()
            peer.append(permutation_importance(estimator, x[test], y[test], n_repeats=repeats))
            theirs += time.process_time()
        found = {row["part"]: row["importance"] for row in overall(results)}
        pair = [found[f"x{n}"] for n in range(20)], np.mean([p.importances_mean for p in peer], 0)
        print(
            f"{type(estimator).__name__}: r {np.corrcoef(*pair)[0, 1]:.3f}, largest difference "
            f"{np.abs(np.subtract(*pair)).max():.3f}; "
            f"{ours - without:.2f} s against {theirs:.2f} s",
            flush=True,
        )


def cost(folder):
    training = {"type": "training", "target": "genre"}
    run(folder, GENRES, training)
    validation = {"type": "validation", "method": {"folds": 5}, "seed": int(time.time())}
    _, cold = run(folder, GENRES, training, validation)
    _, warm = run(folder, GENRES, training, validation)
    for name in "features", "its rerun":
        step = {"type": "explanation", "by": "features"}
        results, seconds = run(folder, GENRES, training, validation, step)
        fits = results.record["work_by_kind"]["fits"]["computed"]
        print(f"{name}: {seconds - warm:.2f} s and {fits} fits; the folds {cold - warm:.2f} s")

    stereo = folder / "stereo"
    for number, samples in enumerate(() if stereo.exists() else music("genres", 20, 30)):
        (part := stereo / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        channels = np.array([samples, np.roll(samples, 9)]).repeat(2, axis=1)
        soundfile.write(part / f"{number}.mp3", channels.T, 2 * RATE)
    rows = [f"{DATA / 'genres' / r['path']},{r['genre']}" for r in read_rows(GENRES["table"])[::20]]
    (folder / "some.csv").write_text("\n".join(["path,label", *rows]))
    some = {"type": "dataset", "table": folder / "some.csv"}
    for title, dataset in ("mono Ogg", some), ("stereo MP3", {"type": "dataset", "folder": stereo}):
        steps = dataset, {"type": "training"}, {"type": "validation"}
        cache, bands = f"cache-{time.time()}", {"type": "explanation", "by": "bands"}
        cold, warm = (run(folder, *steps, cache=cache)[1] for _ in range(2))
        first, again = (run(folder, *steps, bands, cache=cache)[1] - warm for _ in range(2))
        print(f"bands of {title}: {first / (cold - warm):.1f} extractions; rerun {again:.2f} s")


SECTIONS = cues, stretches, random_labels, files, scikit_learn, cost

if __name__ == "__main__":
    (home := Path(sys.argv[1]).resolve()).mkdir(parents=True, exist_ok=True)
    for section in SECTIONS:
        if section.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print(f"\n## {section.__name__}\n", flush=True)
            section(home)
