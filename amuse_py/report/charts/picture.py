"""Spectrograms."""

import base64
import math
import struct
import zlib

import numpy as np

from amuse_py.plugin import Ints
from amuse_py.report.charts.colours import GLOW, blend
from amuse_py.report.charts.svg import MUTED, Drawing, tag, text

LEFT, WIDTH, HEIGHT = 26, 214, 104
TICKS = {100: "100", 1000: "1k", 10_000: "10k"}


def spectrogram(levels: Ints, steps: int, lowest: float, highest: float) -> Drawing:
    """Levels below `steps`, with rows from the highest frequency down a logarithmic axis."""
    palette = b"".join(blend(GLOW, step / (steps - 1)) for step in range(steps))
    source = data_url("image/png", _png(levels, palette))
    parts = [
        tag("image", x=LEFT, width=WIDTH, height=HEIGHT, preserveAspectRatio="none", href=source)
    ]
    for hz, words in TICKS.items():
        y = HEIGHT * math.log(highest / hz) / math.log(highest / lowest)
        parts.append(text(words, LEFT - 4, max(4, y), "end", fill=MUTED, font_size=10))
    return Drawing(LEFT + WIDTH, HEIGHT, "".join(parts))


def data_url(type: str, content: bytes) -> str:
    return f"data:{type};base64,{base64.b64encode(content).decode()}"


def _png(indices: Ints, palette: bytes) -> bytes:
    height, width = indices.shape
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE": palette,
        b"IDAT": zlib.compress(np.pad(indices.astype(np.uint8), ((0, 0), (1, 0))).tobytes()),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
