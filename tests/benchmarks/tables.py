"""What a large table and a large library cost: `python -m tests.benchmarks.tables`.

Each figure is the CPU time of the whole command.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import children_time, print_table
from tests.data.test_tags import write_tagged
from tests.support import command, write_task

ROWS, TAGS, FILES = 110_000, 200, 10_000


def seconds(folder, *arguments):
    start = children_time()
    result = command(*arguments, cwd=folder)
    assert result.returncode == 0, result.stderr
    return children_time() - start


def tables(folder):
    """The files are tiny, so that hashing them costs little more than opening them."""
    rng = np.random.default_rng(0)
    tagged = rng.random((ROWS, TAGS)) < 0.2 / np.arange(1, TAGS + 1) ** 0.7
    tagged[np.arange(ROWS), rng.integers(TAGS, size=ROWS)] = True
    names = [f"t{tag}" for tag in range(TAGS)]
    columns, lists = [",".join(["path", "artist", *names])], ["path\tartist\ttags"]
    for row, own in enumerate(tagged):
        (folder / str(row % 100)).mkdir(exist_ok=True)
        (folder / (path := f"{row % 100}/{row}.wav")).write_text(path)
        columns.append(f"{path},a{row // 10},{','.join(np.where(own, '1', '0'))}")
        lists.append("\t".join([path, f"a{row // 10}", *(names[n] for n in own.nonzero()[0])]))
    for layout, lines, target in (
        ("a column for each tag", columns, {"target": "t*"}),
        ("tags that run on", lists, {"target": "tags", "list_separator": "\t"}),
    ):
        (folder / "table.txt").write_text("\n".join(lines))
        steps = [{"type": "dataset", "table": "table.txt", "group": "artist"}]
        for step in ({"type": "training", **target}, {"type": "validation"}):
            write_task(folder / "task.json", *(steps := [*steps, step]))
            taken = seconds(folder, "check", "task.json", "--no-estimate")
            yield f"`check` up to {step['type']}, {ROWS:,} rows, {layout}", taken


def library(folder):
    songs = [write_tagged(folder / f"song.{kind}", artist="A") for kind in ("mp3", "flac", "m4a")]
    for number in range(FILES):
        album, song = folder / "music" / str(number // 50) / str(number // 10), songs[number % 3]
        album.mkdir(parents=True, exist_ok=True)
        shutil.copy(song, album / f"{number}{song.suffix}")
    write_task(folder / "task.json", {"type": "dataset", "folder": "music"})
    for when in ("first", "again"):
        yield f"`exec` lists {FILES:,} tagged files, {when}", seconds(folder, "exec", "task.json")


if __name__ == "__main__":
    rows = []
    for benchmark in (tables, library):
        with tempfile.TemporaryDirectory() as scratch:
            rows += benchmark(Path(scratch))
    print_table(["What", "CPU s"], rows)
