"""Colours that stay apart under every common colour blindness, and never speak alone."""

from collections.abc import Sequence

import numpy as np

from amuse_py.report.charts.svg import INK

SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8a8a8a")
"""Okabe and Ito's palette, with grey for its faint yellow. Each series also has its own shape."""
BLUE, GREY = SERIES[0], "#98a0ad"

BLUES = ("#f6f8fb", "#bcd8ec", "#5fa5d2", "#0b5590")
ORANGES = ("#f6f8fb", "#fbd5ae", "#f0964e", "#a83c00")
GLOW = ("#0b0b22", "#42206f", "#a6387a", "#f0784f", "#fdf0b0")
"""The colours of spectrograms, from dark to light."""


def blend(stops: Sequence[str], share: float) -> bytes:
    """The red, green and blue at a share from 0 to 1 of the way along the stops."""
    place = float(np.clip(share, 0, 1)) * (len(stops) - 1)
    index = min(int(place), len(stops) - 2)
    low, high = (bytes.fromhex(stop[1:]) for stop in stops[index : index + 2])
    return bytes(round(a + (b - a) * (place - index)) for a, b in zip(low, high, strict=True))


def shade(share: float) -> str:
    """Blue for shares up to 1, and orange for those down to −1."""
    return "#" + blend(BLUES if share >= 0 else ORANGES, abs(share)).hex()


def ink_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 125 else "#fff"
