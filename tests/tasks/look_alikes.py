"""Small look-alikes of published data sets, laid out as they are downloaded.

Each function writes one into a folder and returns how many tracks its template should score.
"""

import json
from itertools import product

import soundfile

from tests.support import RATE, noise, tone

SPLITS = ["train"] * 4 + ["validation", "test", "test"]


def text(path, lines, end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((end.join(lines) + end).encode())


def sound(path, seed, *classes):
    """A tone for each class, over noise that makes the recording unique."""
    samples = noise(0.3, 0.02, seed=seed).samples[0]
    for index in classes:
        samples = samples + tone(300 * 3**index + seed, 0.3, 0.2).samples[0]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE, format="WAV")


def tracks(classes):
    """Each track's number, class index, class and split."""
    pairs = product(enumerate(classes), SPLITS)
    return [(n, index, name, split) for n, ((index, name), split) in enumerate(pairs)]


def gtzan(root):
    lists = {"train": [], "valid": [], "test": []}
    for n, index, genre, split in tracks(["blues", "jazz"]):
        sound(root / f"genres/{genre}/{genre}.{n:05}.au", n, index)
        lists[split[:5]].append(f"{genre}/{genre}.{n:05}.wav")
    for name, lines in lists.items():
        text(root / f"{name}_filtered.txt", lines)
    return 4


def fma(root):
    lines = [
        ",album,album,artist,artist,set,set,track,track",
        ",id,information,id,name,split,subset,genre_top,title",
        "track_id,,,,,,,,",
        '1,1,"<p>Two\nlines, and a comma</p>",99,Nobody,training,large,,Absent',
    ]
    for n, index, genre, split in tracks(["Folk", "Hip-Hop"]):
        id, split = 2 + 400 * n, split.replace("train", "training")
        sound(root / f"fma_small/{id // 1000:03}/{id:06}.mp3", n, index)
        lines.append(f"{id},{n},,{n},Artist {n},{split},small,{genre},Song {n}")
    (root / "fma_small/000/000002.mp3").write_bytes(b"ID3")
    text(root / "fma_metadata/tracks.csv", lines)
    return 4


def mtg_jamendo(root):
    tables = {split: ["TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS"] for split in SPLITS}
    for n, _, tags, split in tracks([[0], [1], [0, 1]]):
        sound(root / f"audio/{n % 3:02}/{n}.low.mp3", n, *tags)
        cells = [f"track_{n}", f"artist_{n}", f"album_{n}", f"{n % 3:02}/{n}.mp3", "0.3"]
        tables[split].append("\t".join(cells + [f"mood/theme---{tag}" for tag in tags]))
    for split, lines in tables.items():
        text(root / f"data/splits/split-0/autotagging_moodtheme-{split}.tsv", lines, "\r\n")
        text(root / f"data/splits/split-1/autotagging_moodtheme-{split}.tsv", lines[:1], "\r\n")
    return 6


def magnatagatune(root):
    rows = [["clip_id", "no voice", "guitar", "never", "mp3_path"]]
    for n, index, _, split in tracks(["no voice", "guitar"]):
        folder = {"train": "0b", "validation": "cc", "test": "df"}[split][n % 2]
        sound(root / (name := f"{folder}/artist-album-{n:02}-title-0-29.mp3"), n, index)
        rows.append([n + 2, 1 - index, index, 0, name])
    sound(root / "f/untagged.mp3", 99, 0)
    rows.append([99, 0, 0, 0, "f/untagged.mp3"])
    text(root / "annotations_final.csv", ("\t".join(f'"{c}"' for c in row) for row in rows))
    return 4


def deam(root):
    head = "song_id, valence_mean, valence_std, arousal_mean, arousal_std"
    rows = []
    for n, index, _, _ in tracks("abc"):
        sound(root / f"DEAM_audio/MEMD_audio/{n + 2}.mp3", n, index)
        rows.append(f"{n + 2}, {2 + 3 * index + n / 100},1.1, {8.1 - 2 * index},0.9")
    folder = root / "annotations/annotations averaged per song/song_level"
    text(folder / "static_annotations_averaged_songs_1_2000.csv", [head, *rows[:-1]])
    wider = [f"{head}, valence_max_mean", f"{rows[-1]},1"]
    text(folder / "static_annotations_averaged_songs_2000_2058.csv", wider)
    return 21


def openmic(root):
    labels, keys = ["sample_key,instrument,relevance,num_responses"], {"train": [], "test": []}
    for n, _, present, split in tracks([[0], [1], [0, 1]]):
        key = f"{n % 2:03}{n:03}_3840"
        sound(root / f"audio/{key[:3]}/{key}.ogg", n, *present)
        keys["test" if split == "test" else "train"].append(key)
        for index, name in list(enumerate(["cello", "mallet_percussion"]))[n == 0 :]:
            labels.append(f"{key},{name},{0.85 if index in present else 0.1},3")
    text(root / "openmic-2018-aggregated-labels.csv", labels)
    for split, lines in keys.items():
        text(root / f"partitions/split01_{split}.csv", lines)
    return 6


def nsynth(root):
    records = {"train": {}, "valid": {}, "test": {}}
    for n, index, family, split in tracks(["bass", "flute"]):
        instrument = f"{family}_acoustic_{n:03}"
        sound(root / f"nsynth-{split[:5]}/audio/{instrument}-060-100.wav", n, index)
        records[split[:5]][f"{instrument}-060-100"] = {
            "qualities": [0, 1],
            "instrument_str": instrument,
            "instrument_family_str": family,
        }
    for split, own in records.items():
        text(root / f"nsynth-{split}/examples.json", [json.dumps(own)])
    return 4


def irmas(root):
    for n, index, name, _ in tracks(["cla", "voi"]):
        prefix = f"{n:03}__" * (n % 2)
        file = f"{prefix}[{name}][pop_roc]{n // 2:04}__{n % 2 + 1}.wav"
        sound(root / "IRMAS-TrainingData" / name / file, n, index)
    text(root / "IRMAS-TrainingData/README.txt", ["IRMAS"])
    for n, present in enumerate([[0], [1], [1]]):
        file = root / f"IRMAS-TestingData-Part1/Part1/02 - A Song, No. 1-{n}.wav"
        sound(file, 50 + n, *present)
        text(file.with_suffix(".txt"), [["cla\t", "voi\t"][index] for index in present])
    return 3


def esc50(root):
    lines = ["filename,fold,target,category,esc10,src_file,take"]
    for n, index, name, _ in tracks(["dog", "rain"]):
        sound(root / "audio" / (file := f"{n % 5 + 1}-{n}-A-{index}.wav"), n, index)
        lines.append(f"{file},{n % 5 + 1},{index},{name},True,{n},A")
    text(root / "meta/esc50.csv", lines)
    return 14


def urbansound8k(root):
    lines = ["slice_file_name,fsID,start,end,salience,fold,classID,class"]
    for n, index, name, _ in tracks(["dog_bark", "siren"]):
        sound(root / f"audio/fold{n % 10 + 1}/{n}-{index}-0-0.wav", n, index)
        lines.append(f"{n}-{index}-0-0.wav,{n},58.5,62.5,1,{n % 10 + 1},{index},{name}")
    text(root / "metadata/UrbanSound8K.csv", lines)
    return 14
