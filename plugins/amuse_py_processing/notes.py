"""A processor that keeps the frames at the attack, onset and release of each note."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from pydantic import Field, field_validator

from amuse_py.plugin import Floats, Frames, Many, Processor, Timeline
from amuse_py_processing.times import covered, nearest

Point = Literal["attack_start", "attack", "onset", "release", "release_end"]
POINTS: tuple[Point, ...] = get_args(Point)
# Each point as a mixture of a note's start, peak and end.
MIXTURES = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [0, 0.5, 0.5], [0, 0, 1]])
EVENTS = ("attack_starts", "attack_peaks", "release_ends")

LONGEST_NOTE = 10.0
ATTACKED = 0.8
SILENT = 0.01


def single_note(rms: Frames) -> Floats:
    """The start, peak and end in seconds of the one note that a level curve shows."""
    level = rms.values[:, 0]
    loudest = int(level.argmax())
    # A held note may be loudest anywhere, so its attack ends at the first peak near that level.
    falls = np.append(level[1:] <= level[:-1], True)
    peak = int((falls & (level >= ATTACKED * level[loudest])).argmax())
    start = peak - _fade(level[peak::-1])
    end = loudest + _fade(level[loudest:])
    return rms.times[[start, peak, end]]


def _fade(level: Floats) -> int:
    """The frames that a sound takes to sink into silence or background noise, or else to end."""
    background = min(2 * level.min(), level[0] / 2)
    quiet = np.flatnonzero(level <= max(SILENT * level[0], background))
    return int(quiet[0]) if len(quiet) else len(level) - 1


class AttackOnsetRelease(Processor):
    """Sets the frames at the attack, onset and release of each note side by side.

    A note starts, rises to its onset (the end of its attack) and fades until it ends. It gives
    one frame, at the time of its onset, with a copy of every column for each of `points`:
    `mfcc_1_attack`, `mfcc_1_onset`, `mfcc_1_release`. After Vatolkin (2018).

    A single note or chord is read from the RMS curve. Its onset is the first peak that reaches
    80 % of the highest. It starts and ends where the curve sinks by 40 dB or to within 6 dB of
    its lowest value, so silence or noise around it does not move the points. Where `many` finds
    no note, the track is read as one note and flagged.
    """

    name = "attack_onset_release"

    points: Many[Point] = Field(("attack", "onset", "release"), min_length=1)
    """Which to keep, of `attack_start`, `attack` (its middle), `onset`, `release` (its middle)
    and `release_end`."""
    notes: Literal["auto", "one", "many"] = "auto"
    """Whether a track holds `one` note or chord, or `many`. `auto` means one up to 10 s."""

    @field_validator("points")
    @classmethod
    def _in_order(cls, points: tuple[Point, ...]) -> tuple[Point, ...]:
        return tuple(point for point in POINTS if point in points)

    def needs(self) -> Sequence[str]:
        return ["rms"] if self.notes == "one" else ["rms", *EVENTS]

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        return [f"{name}_{point}" for point in self.points for name in names]

    def apply(self, frames: Frames, timeline: Timeline) -> Frames:
        notes = self._notes(frames.times, timeline)
        moments = notes @ MIXTURES[[POINTS.index(point) for point in self.points]].T
        values = frames.values[nearest(frames.times, moments)]
        return Frames(values.reshape(len(notes), -1), notes[:, 1])

    def _notes(self, times: Floats, timeline: Timeline) -> Floats:
        """Start, peak and end of at least one note among `times`, shape (notes, 3)."""
        if self.notes == "many" or (self.notes == "auto" and timeline.seconds > LONGEST_NOTE):
            notes = np.column_stack([timeline[name].times for name in EVENTS])
            notes = notes[covered(times, notes[:, 1])]
            if len(notes):
                return notes
            timeline.flag("no note found; the track is read as one")
        rms = timeline["rms"]
        inside = covered(times, rms.times)
        return single_note(rms[inside] if inside.any() else rms)[None]
