"""Feeds damaged files to our own parsers: `python -m scripts.fuzz [SECONDS [.SUFFIX ...]]`.

Any outcome but a value or an `AmuseError` is a fault. Its input is saved in the current folder.
"""

import contextlib
import datetime
import io
import json
import random
import resource
import struct
import sys
import tempfile
import time
import traceback
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openpyxl

from amuse_py.authoring.templates import templates
from amuse_py.data.dataset import from_folder, from_table
from amuse_py.data.layout.options import Layout
from amuse_py.data.playlists import from_playlists, read_playlists, with_playlists
from amuse_py.data.regions import read_regions
from amuse_py.data.tags import read_tags
from amuse_py.data.vectors import from_vectors
from amuse_py.models.model import read_model
from amuse_py.plugin import AmuseError, LocatedError, Registry
from amuse_py.taskfile.document import as_text, read_document
from amuse_py.taskfile.task import read_task

REGISTRY = Registry.installed()
TOKENS = rb"""<|>|/|"|'|,|;|{|}|[|]|?|%|@|\| |-|0|-1|1e999|nan|99999999999|null|true|[]|{}|
|<each>|</each>|<list/>|<entry/>|<option/>|"each":|@DATA|&#0;|*|**/|	|:|#|
|file://|%00|""".split(b"|")
MEMBERS = {"state.json", "xl/worksheets/sheet1.xml"}
"""The members of a zip in which damage matters most."""
ARFF = b"""@RELATION 'a b'
%rows=2
%columns=3
%sample_rate=22050
%window_size=512
@ATTRIBUTE 'x 1' NUMERIC
@ATTRIBUTE path STRING
@ATTRIBUTE label {a,'b c'}
@ATTRIBUTE WindowNumber NUMERIC
@DATA
1.5,'it\\'s',a,1 % a comment
?,"two",'b c',2,{3}
{0 4, 2 a}
"""
CSV = b'Title\npath;start;end;x;label\n"a;b.wav";0;1:30;1,5;rock\nc.wav;2;;?;pop\n'
LEVELS = b",a,a,b\n,x,y,z\npath,,,\nrock/1.wav,1,2,3\npop/2.wav,4,5,6\nTotal,5,7,9\n"
RECORDS = (
    b'{"a": {"path": "a.wav", "x": [0.5, 1], "label": ["p"], "n": {"k": 1}}, "b": {"x": null}}'
)
LABELS = b"0.0\t1,5\ta b\n\\\t1\t2\n1.5\t4e0\tc\n"
JAMS = b'{"annotations": [{"namespace": "a", "data": [{"time": 0, "duration": 1, "value": "x"}]}]}'
M3U = b"#EXTM3U\r\n#EXTINF:1,a\r\n..\\a b.mp3\r\nfile:///C:/x%20y.flac\r\n~/z.ogg\r\n"
REGIONS = [
    LABELS,
    LABELS.replace(b"\t", b" "),
    b"Title\nlabel;start_ms;duration\n;;\na b;0:01,5;2\nc;4;1\n",
    b"0.5,1,1.5,verse\n2.0,1,1.5,chorus\n",
    b"0 15000000 a -2.5\n15000000 40000000 b -3\n",
    b"time,a,b\n0,0.8,0.1\n0.5,0.9,0.2\n1,0.9,0.7\n",
]
XML_LISTS = [
    b"""<?xml version="1.0" encoding="windows-1251"?><playlist xmlns="x"><trackList><track>
<location>a%20b.mp3</location><creator>\xc0</creator></track></trackList></playlist>""",
    b'<?wpl version="1.0"?><smil><body><seq><media src="..\\a.mp3"/></seq></body></smil>',
    b"""<plist><dict><key>Tracks</key><dict><key>1</key><dict><key>Location</key>
<string>file://localhost/X:/a.mp3</string><key>Loved</key><true/></dict></dict><key>Playlists</key>
<array><dict><key>Name</key><string>b</string><key>Playlist Items</key><array><dict>
<key>Track ID</key><integer>1</integer></dict></array></dict></array></dict></plist>""",
    b"""<DJ_PLAYLISTS><COLLECTION><TRACK TrackID="1" Year="0" Location="file:///a.mp3"/>
</COLLECTION><PLAYLISTS><NODE Name="b"><TRACK Key="1"/></NODE></PLAYLISTS></DJ_PLAYLISTS>""",
]
CUE = b"""REM DATE 1999\r\nFILE "a b.wav" WAVE\r\n TRACK 01 AUDIO\r\n  TITLE "\xe9"\r
  INDEX 01 00:00:00\r\n TRACK 02 AUDIO\r\n  INDEX 00 00:59:00\r\n  INDEX 01 01:02:15\r\n"""
LAYOUT = b"""{"header": 2, "path": "*/{id:03}{a_x:.1}*.wav", "parse": {"path": "{g}/*{id:d}.wav"},
"recode": {"g": {"x": ["rock"]}}, "join": {"table": "TABLE", "on": "path", "tag": "a_y"}}"""


def mutated(data: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        new = rng.choice([rng.choice(TOKENS), rng.randbytes(1), data[other : other + 30]])
        data = data[:at] + new + data[at + rng.choice([0, 1, 1, 3, 20]) :]
    return data


def mutated_member(data: bytes, rng: random.Random) -> bytes:
    """A zip with one member changed, so that the checksums hold and the damage gets further."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        chosen = rng.choice([*sorted(MEMBERS & set(old.namelist())), rng.choice(old.namelist())])
        for name in old.namelist():
            new.writestr(name, mutated(old.read(name), rng) if name == chosen else old.read(name))
    return buffer.getvalue()


def task(path: Path) -> None:
    document = read_document(path)
    as_text(document.value, ".xml")
    read_task(document, REGISTRY)


def table(path: Path) -> None:
    with contextlib.suppress(AmuseError):
        from_table(path)
    from_vectors(path, ["label"])


def layout(path: Path) -> None:
    (file := path.with_name("levels.csv")).write_bytes(LEVELS)
    try:
        keys = Layout.model_validate(json.loads(path.read_text().replace("TABLE", file.as_posix())))
    except ValueError:
        return
    with contextlib.suppress(LocatedError):
        from_table(file, layout=keys, folder=path.parent)


def playlist(path: Path) -> None:
    with contextlib.suppress(AmuseError):
        from_table(path)
    lists = read_playlists(path, {}, None)
    with_playlists(from_playlists(lists, "label"), lists)


def album(path: Path) -> None:
    path.with_name("a b.flac").touch()
    from_folder(path.parent)
    playlist(path)


def tagged_mp3() -> bytes:
    """A file with an ID3v2, an APEv2 and an ID3v1 tag."""
    id3 = b"ID3\4\0\0\0\0\0\x11TPE1\0\0\0\7\0\0\3Ana\0Bo"
    item = b"\4\0\0\0\0\0\0\0Genre\0Jazz"
    footer = b"APETAGEX" + struct.pack("<IIII8x", 2000, len(item) + 32, 1, 0)
    return id3 + (b"\xff\xfb\x10\xc4" + bytes(100)) * 3 + item + footer + b"TAG" + bytes(125)


def workbook() -> bytes:
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["path", "end", "x", "label"], ["a.wav", datetime.time(1, 30), 0.5, "#N/A"]):
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def model(path: Path) -> None:
    loaded = read_model(path, REGISTRY)
    loaded.outputs(np.ones((2, len(loaded.columns))))


def main(seconds: float = 60, *suffixes: str) -> int:
    # An input that exhausts memory must end as a fault, and not take the machine with it.
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    tasks = [read_document(path).value for path in templates().values()]
    models = [path.read_bytes() for path in Path("tests/fixtures").glob("*.amuse")]
    targets: list[tuple[str, list[bytes], Callable[..., bytes], Callable[[Path], object]]] = [
        (".xml", [as_text(value, ".xml").encode() for value in tasks], mutated, task),
        (".json", [as_text(value, ".json").encode() for value in tasks], mutated, task),
        (".arff", [ARFF, ARFF.replace(b"%", b"% ")], mutated, table),
        (".csv", [CSV, LEVELS, CSV.decode().encode("utf-16")], mutated, table),
        (".json", [RECORDS], mutated, table),
        (".xlsx", [workbook()], mutated_member, table),
        (".xls", [Path("tests/fixtures/labels.xls").read_bytes()], mutated, table),
        (".layout", [LAYOUT], mutated, layout),
        (".lab", REGIONS, mutated, read_regions),
        (".jams", [JAMS], mutated, read_regions),
        (".m3u", [M3U, M3U.replace(b"a b", b"\xce\xe1")], mutated, playlist),
        (".xml", XML_LISTS, mutated, playlist),
        (".cue", [CUE], mutated, album),
        (".mp3", [tagged_mp3()], mutated, lambda path: read_tags(str(path))),
        (".amuse", models, mutated, model),
        (".amuse", models, mutated_member, model),
    ]
    targets = [target for target in targets if target[0] in suffixes or not suffixes]
    faults: set[tuple[str, int | None]] = set()
    rng, count = random.Random(), 0
    with tempfile.TemporaryDirectory() as folder:
        while time.process_time() < seconds:
            suffix, samples, mutate, parse = rng.choice(targets)
            path, count = Path(folder, f"input{suffix}"), count + 1
            path.write_bytes(mutate(rng.choice(samples), rng))
            try:
                with contextlib.suppress(AmuseError):
                    parse(path)
            except Exception as error:
                last = traceback.extract_tb(error.__traceback__)[-1]
                if (last.filename, last.lineno) not in faults:
                    faults.add((last.filename, last.lineno))
                    Path(f"fault{len(faults)}{suffix}").write_bytes(path.read_bytes())
                    traceback.print_exception(error, limit=-4)
    print(f"{count:,} inputs, {len(faults)} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:2]), *sys.argv[2:]))
