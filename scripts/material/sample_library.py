"""The recordings that the material is made of. All may be redistributed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from amuse_py.audio.decoding import decode
from amuse_py.data.host import Files
from amuse_py.plugin import Floats
from amuse_py_datasets.samples import midi_key
from scripts.material.effects import RATE
from scripts.soundfont import DRUM_BANK, FLUID_R3, Note, SoundFont
from tests.support import DATA

HYDROGEN = Path("/usr/share/hydrogen/data/drumkits")
SONIC_PI = Path("/usr/share/sonic-pi/samples")
AVL_KITS = ("Black_Pearl_4_LV2.sf2", "Red_Zeppelin_4_LV2.sf2")
FLUID_KITS = (0, 8, 16, 24, 25, 32, 40)
LICENCES = re.compile(r"CC0 1\.0|CC BY \d\.0|MIT")

# The first pattern that matches a drum's name gives its role.
ROLES = {
    "other": r"roll|bell|stick|click|tambo|clap|choke|maraca|conga|bongo|djembe|cajon slap",
    "kick": r"kick|bass ?drum|^bd_|drum_bass|thump",
    "snare": r"snare|^sn_|opaco",
    "tom": r"tom",
    "open_hat": r"open|hat.* op|swish|free",
    "hat": r"hat|hh|cymbal_(closed|pedal)",
    "ride": r"ride|cymbal_soft",
    "crash": r"crash|splash|china|cymbal",
}
KEYS = {
    35: "kick", 36: "kick", 37: "other", 38: "snare", 39: "other", 40: "snare", 41: "tom",
    42: "hat", 44: "hat", 45: "tom", 46: "open_hat", 49: "crash", 51: "ride", 53: "ride",
}  # fmt: skip

Drum = list[Floats]
"""Strokes on one drum, from soft to hard."""


@cache
def fluid() -> SoundFont:
    return SoundFont(RATE)


@cache
def _rows() -> list[tuple[Path, dict[str, str]]]:
    rows = Files().read_dataset(DATA / "instruments" / "labels.csv")
    return [(path, dict(cells)) for path, cells in rows if LICENCES.fullmatch(cells["licence"])]


def _read(path: Path) -> Floats:
    return decode(path).audio.cut(0, 3).mono().resampled(RATE).samples[0]


@cache
def recorded_notes() -> dict[tuple[str, str], dict[int, Floats]]:
    """For each instrument and recording source, the note at each key."""
    notes: dict[tuple[str, str], dict[int, Floats]] = defaultdict(dict)
    for path, cells in _rows():
        if cells["pitch"] and cells["source"] != "fluidr3":
            key = round(midi_key(cells["pitch"]))
            notes[cells["instrument"], cells["source"]][key] = _read(path)
    return dict(notes)


def trumpet_phrases() -> list[Floats]:
    """Overlapping stretches of a jazz solo."""
    solo = decode(next(path for path, cells in _rows() if cells["source"] == "sorohanro")).audio
    return [solo.cut(start, start + 1.5).samples[0] for start in np.arange(0, 2.5, 0.25)]


@cache
def drums() -> dict[str, list[Drum]]:
    """The drums that can play each role."""
    for folder, package in ((HYDROGEN, "hydrogen-drumkits"), (SONIC_PI, "sonic-pi-samples")):
        if not folder.is_dir():
            raise SystemExit(f"cannot find {folder}; install {package}")
    found = defaultdict(list)
    for name, strokes in _named_drums():
        roles = (role for role, pattern in ROLES.items() if re.search(pattern, name.lower()))
        if strokes and (role := next(roles, None)):
            found[role].append([_trimmed(_read(path)) for path in strokes])
    fonts = [(SoundFont(RATE, FLUID_R3.with_name(name)), 0, 0) for name in AVL_KITS]
    for font, program, bank in [*fonts, *((fluid(), kit, DRUM_BANK) for kit in FLUID_KITS)]:
        for key, role in KEYS.items():
            played = [font.play(program, [Note(0, 2, key, v)], 2, bank) for v in (45, 70, 95, 120)]
            if all(np.abs(stroke).max() > 1e-4 for stroke in played):
                found[role].append([_trimmed(stroke) for stroke in played])
    return dict(found)


def _named_drums() -> Iterator[tuple[str, list[Path]]]:
    for kit in sorted(HYDROGEN.glob("*/drumkit.xml")):
        for drum in ElementTree.parse(kit).iterfind(".//{*}instrument"):
            files = [kit.parent / (file.text or "") for file in drum.iterfind(".//{*}filename")]
            yield drum.findtext("{*}name") or "", [file for file in files if file.is_file()]
    for path in sorted(SONIC_PI.glob("*.flac")):
        if re.match(r"bd_|sn_|drum_|elec_.*(snare|kick)", path.name):
            yield path.stem, [path]
    takes = defaultdict(list)
    for path, cells in _rows():
        if cells["source"] == "virtuosity":
            takes[cells["original"].split("_")[0]].append(path)
    # The one kit with room microphones counts three times.
    yield from 3 * list(takes.items())


def _trimmed(stroke: Floats) -> Floats:
    """From just before its attack, at a peak of 1."""
    level = np.abs(stroke) / np.abs(stroke).max()
    return stroke[max(int(np.argmax(level > 0.05)) - 20, 0) :] / np.abs(stroke).max()
