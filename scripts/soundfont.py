"""Plays notes from a SoundFont with FluidSynth's library (Debian: libfluidsynth3)."""

import ctypes
import ctypes.util
from collections.abc import Iterable
from ctypes import c_char_p, c_double, c_int, c_void_p
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amuse_py.plugin import Floats

FLUID_R3 = Path("/usr/share/sounds/sf2/FluidR3_GM.sf2")
"""Where Debian's fluid-soundfont-gm puts it."""
DRUM_BANK = 128


class Note(NamedTuple):
    start: float
    seconds: float
    key: int
    velocity: int


class SoundFont:
    """A dry synthesiser: no reverberation and no chorus."""

    def __init__(self, rate: int, path: Path = FLUID_R3) -> None:
        self.rate = rate
        self._library = library = ctypes.CDLL(ctypes.util.find_library("fluidsynth"))
        library.new_fluid_settings.restype = library.new_fluid_synth.restype = c_void_p
        settings = c_void_p(library.new_fluid_settings())
        library.fluid_settings_setnum(settings, b"synth.sample-rate", c_double(rate))
        for effect in (b"synth.reverb.active", b"synth.chorus.active"):
            library.fluid_settings_setint(settings, effect, 0)
        self._synth = c_void_p(library.new_fluid_synth(settings))
        self._font = self._call("sfload", c_char_p(bytes(path)), 1)
        if self._font < 0:
            raise SystemExit(f"cannot load {path}; install the Debian package that holds it")

    def play(self, program: int, notes: Iterable[Note], seconds: float, bank: int = 0) -> Floats:
        """Mono samples of `notes` on a General MIDI program, counted from 0."""
        self._call("all_sounds_off", 0)
        self._call("program_select", 0, self._font, bank, program)
        stereo = np.zeros((2, round(seconds * self.rate)), np.float32)
        self._render(np.zeros((2, 256), np.float32))  # What the last call left in the buffer.
        events = [(seconds, 0, 0)]
        for start, length, key, velocity in notes:
            events += [(start, velocity, key), (start + length, 0, key)]
        done = 0
        for time, velocity, key in sorted(events):
            until = max(round(time * self.rate), done)
            self._render(stereo[:, done:until])
            self._call("noteon", 0, int(key), int(velocity))  # Velocity 0 ends a note.
            done = until
        return stereo.mean(axis=0)

    def _render(self, stereo: Floats) -> None:
        left, right = (c_void_p(channel.ctypes.data) for channel in stereo)
        self._call("write_float", stereo.shape[1], left, 0, 1, right, 0, 1)

    def _call(self, name: str, *arguments: int | c_int | c_char_p | c_void_p) -> int:
        return getattr(self._library, f"fluid_synth_{name}")(self._synth, *arguments)
