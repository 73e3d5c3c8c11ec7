"""Renders the bundled bank of notes from FluidR3: `python -m scripts.render_notes`."""

import csv
from collections.abc import Iterator

import librosa
import numpy as np
import soundfile
import soxr

from amuse_py.plugin import Floats
from amuse_py_datasets.notes import TABLE
from scripts.soundfont import DRUM_BANK, Note, SoundFont

RATE = 22050
HELD, SECONDS = 0.75, 1.0
NOTES = 12
STEPS = 1 << 11
"""Levels between 0 and full scale. At 12 bits, the noise is 76 dB down and the files small."""

# Instrument: General MIDI program (from 0), lowest and highest key.
WESTERN = {
    "acoustic_guitar": (25, 40, 76),
    "cello": (42, 36, 72),
    "electric_guitar": (27, 40, 79),
    "flute": (73, 60, 93),
    "piano": (0, 36, 90),
    "saxophone": (65, 49, 80),
    "trumpet": (56, 54, 84),
    "viola": (41, 48, 81),
    "violin": (40, 55, 91),
}
ETHNIC = {
    "bagpipe": (109, 55, 79),
    "banjo": (105, 48, 81),
    "fiddle": (110, 55, 88),
    "kalimba": (108, 55, 86),
    "koto": (107, 50, 84),
    "shamisen": (106, 48, 79),
    "shehnai": (111, 57, 84),
    "sitar": (104, 48, 79),
}
KIT = {
    35: "kick_1", 36: "kick_2", 37: "side_stick", 38: "snare_1", 40: "snare_2", 41: "low_tom",
    42: "closed_hi_hat", 44: "pedal_hi_hat", 46: "open_hi_hat", 48: "high_tom", 49: "crash",
    51: "ride",
}  # fmt: skip


def sounds() -> Iterator[tuple[str, str, str, str, Floats]]:
    """The name, instrument, family, pitch and samples of everything in the bank."""
    font = SoundFont(2 * RATE)  # Transposing at the final rate would alias.

    def play(program: int, key: int, bank: int = 0) -> Floats:
        samples = font.play(program, [Note(0, HELD, key, 96)], SECONDS, bank)
        return soxr.resample(samples, font.rate, RATE)

    for family, instruments in (("western", WESTERN), ("ethnic", ETHNIC)):
        for instrument, (program, lowest, highest) in instruments.items():
            for key in np.linspace(lowest, highest, NOTES).round().astype(int):
                pitch = librosa.midi_to_note(key, unicode=False)
                yield pitch.replace("#", "s"), instrument, family, pitch, play(program, key)
    for key, name in KIT.items():
        yield name, "drums", "drums", "", play(0, key, DRUM_BANK)


def main() -> None:
    TABLE.parent.mkdir(exist_ok=True)
    with TABLE.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["path", "instrument", "family", "pitch", "kind", "source", "licence"])
        for name, instrument, family, pitch, samples in sounds():
            fade = np.minimum(np.arange(len(samples))[::-1] / (0.05 * RATE), 1)
            levels = np.round(samples * fade * (0.9 * STEPS / np.abs(samples).max()))
            path = TABLE.parent / instrument / f"{name}.flac"
            path.parent.mkdir(exist_ok=True)
            pcm = (levels * (2**15 // STEPS)).astype(np.int16)
            soundfile.write(path, pcm, RATE, compression_level=1)
            cells = [instrument, family, pitch, "note" if pitch else "hit", "fluidr3", "MIT"]
            table.writerow([f"{instrument}/{path.name}", *cells])


if __name__ == "__main__":
    main()
