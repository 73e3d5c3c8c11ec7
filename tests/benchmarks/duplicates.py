"""Groups of copies and of artists: what is found, what that does to accuracy, and the cost."""

import csv
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import amuse_py
from amuse_py.audio import decode, fingerprints
from amuse_py.audio.fingerprints import FRAME_RATE, fingerprint, matching_pairs
from amuse_py.parallel.executor import InProcess
from amuse_py.plugin import Audio
from tests.benchmarks.timing import print_table
from tests.support import DATA, encoded, overall, read_rows

GENRES = DATA / "genres"
ROWS = read_rows(GENRES / "labels.csv")
rng = np.random.default_rng(0)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def run(folder, *steps):
    options = {"executor": InProcess(), "quiet": True, "time_limit": None}
    return amuse_py.run({"steps": steps}, output=folder / "out", cache=folder / "cache", **options)


def pairs_in_the_data(folder):
    for name in ("genres/audio", "genres/audio_fma", "gtzan/audio", "instruments", "stems"):
        results = run(folder, {"type": "dataset", "folder": DATA / name, "duplicates": True})
        rows = results["dataset/duplicates"].to_pylist()
        pairs = (f"{Path(row['duplicate_of']).stem} = {Path(row['path']).stem}" for row in rows)
        yield name, results.record["tracks"]["done"], ", ".join(pairs) or "none"


def accuracy_with_copies(folder):
    """Each of 80 clips gets a quieter copy in MP3, cut or delayed by up to 2 s."""
    tracks = [(GENRES / row["path"], row["genre"]) for row in ROWS[::5]]
    for number, (path, genre) in enumerate(list(tracks)):
        audio = decode(path).audio
        shift = int(rng.uniform(0, 2) * audio.rate)
        samples = audio.samples[0, shift:] if number % 2 else np.pad(audio.samples[0], (shift, 0))
        (copy := folder / f"{number}.mp3").write_bytes(
            encoded(Audio(samples / 2, audio.rate), "MP3")
        )
        tracks.append((copy, genre))
    for name, count, search in (
        ("clips", 80, True),
        ("with copies", 160, True),
        ("unsearched", 160, False),
    ):
        with (folder / "copies.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("path", "label"), *tracks[:count]])
        dataset = {"type": "dataset", "table": folder / "copies.csv", "duplicates": search}
        # Without a group of its own for each track, artist tags could hide the leak.
        validation = {"type": "validation", "method": {"folds": 5, "repeats": 5}}
        results = run(folder, dataset | {"group": "path"}, {"type": "training"}, validation)
        found = len(results["dataset/duplicates"]) if search else 0
        yield name, found, overall(results)[0]["value"]


def accuracy_by_artist(folder):
    """The genre clips, grouped by whatever the run infers from these cells of artists."""
    for name, cells in {
        "the artists' names": lambda row: ("", row["artist"]),
        "names and ids": lambda row: (row["artist_id"], row["artist"]),
        **{
            f"[unknown] for all of {genre}": lambda row, genre=genre: (
                "",
                "[unknown]" if row["genre"] == genre else row["artist"],
            )
            for genre in ("classical", "electronic", "pop", "rock")
        },
        "no artists": lambda row: ("", f"track {row['path']}".replace("/", " ")),
    }.items():
        rows = [(GENRES / row["path"], row["genre"], *cells(row)) for row in ROWS]
        with (folder / "artists.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("path", "label", "artist_id", "artist"), *rows])
        dataset = {"type": "dataset", "table": folder / "artists.csv"}
        results = run(folder, dataset, {"type": "training"}, {"type": "validation"})
        yield name, *(overall(results)[0][key] for key in ("value", "low", "high"))


def song(number):
    """Three minutes, joined from six clips, at 44,100 Hz in stereo."""
    clips = [decode(GENRES / row["path"]).audio for row in ROWS[number::40][:6]]
    samples = np.hstack([clip.resampled(44_100).samples for clip in clips])
    return Audio(samples * np.array([[0.9], [0.7]], np.float32), 44_100)


def cost(folder):
    songs = [folder / f"song{number}.mp3" for number in range(4)]
    for number, path in enumerate(songs):
        path.write_bytes(encoded(song(number), "MP3"))

    def extract(audio):
        return amuse_py.extract(audio.samples, audio.rate)

    extract(decode(GENRES / ROWS[0]["path"]).audio)
    for name, paths in (("clips", [GENRES / row["path"] for row in ROWS[::4]]), ("songs", songs)):
        extraction, search, prints = 0, 0, []
        for path in paths:
            (audio, _), decoding = timed(decode, path)
            extraction += decoding + timed(extract, audio)[1]
            made, seconds = timed(fingerprint, audio.mono())
            search += seconds
            prints.append(made)
        search += timed(list, matching_pairs(prints))[1]
        yield (
            name,
            1000 * extraction / len(paths),
            1000 * search / len(paths),
            100 * search / extraction,
        )


def growth(seconds, counts):
    """Each track blends the spectra of two real clips at random speeds. One in 100 has a copy."""
    audios = (decode(GENRES / row["path"]).audio for row in ROWS)
    powers = [fingerprints._band_power(audio.samples[0], audio.rate) for audio in audios]
    powers = [power / power.mean() for power in powers]
    frames, prints = np.arange((seconds + 1) * FRAME_RATE), []
    sources = []
    while len(prints) < max(counts):
        drawn = rng.integers(len(powers), size=(2, 2))
        blend = sum(
            powers[clip].take((frames * rng.uniform(0.7, 1.4) + start).astype(int), 0, mode="wrap")
            for clip, start in drawn
        )
        prints.append(fingerprints._from_power(blend[FRAME_RATE:]))
        if len(prints) % 100 == 1:
            copy = (blend[1:-FRAME_RATE] + blend[: -FRAME_RATE - 1]) / 2
            prints.append(fingerprints._from_power(copy * rng.normal(1, 0.05, copy.shape)))
        sources += [set(drawn[:, 0])] * (len(prints) - len(sources))
    for count in counts:
        pairs, spent = timed(list, matching_pairs(prints[:count]))
        true = sum(first % 100 == 0 and second == first + 1 for first, second in pairs)
        false = sum(sources[first].isdisjoint(sources[second]) for first, second in pairs)
        yield f"{count:,} of {seconds} s", spent, true, len(pairs) - true - false, false


def main():
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        print_table(["folder", "tracks", "pairs"], list(pairs_in_the_data(Path(folder))))
        print_table(["tracks", "pairs", "accuracy"], list(accuracy_with_copies(Path(folder))))
        print_table(["artists", "accuracy", "low", "high"], list(accuracy_by_artist(Path(folder))))
        print_table(
            ["audio", "ms to decode and extract", "ms to search", "%"], list(cost(Path(folder)))
        )
        print_table(
            ["tracks", "s", "copies", "sharing a clip", "false"],
            [*growth(30, (1000, 10_000, 100_000)), *growth(210, (1000, 10_000))],
        )


if __name__ == "__main__":
    main()
