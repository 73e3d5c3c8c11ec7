"""The learned mask's network: a small U-Net over time and frequency.

`logits` is the only description of its shape. Training runs it on PyTorch tensors and separation
on numpy arrays, each with its own way to evaluate a `Layer`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amuse_py.plugin import Floats, State

STRIDE = 4
"""The number of frames must be a multiple of this."""
REACH = 144
"""No frame further away than this affects a frame's result."""
TILE = 2048
"""Cells, of one frame and one band, in a piece of a convolution that stays in the cache."""


@dataclass(frozen=True)
class Layer:
    """A rectifier, a convolution with zero padding, and a bias for each band and output."""

    name: str
    outputs: int
    frames: int = 1
    bands: int = 1
    dilation: int = 1
    rectifies: bool = True


def logits(features: Any, run: Callable[[Layer, Any], Any]) -> Any:
    """The log-odds of drums, shape (frames, bands), from features (frames, bands, 3).

    There may be a leading axis for a batch.
    """
    fine = run(Layer("hear", 16, 3, 3, rectifies=False), _folded(features, 1, 2))
    middle = run(Layer("down_1", 32), _folded(fine, 2, 2))
    middle = middle + run(Layer("encode_1", 32, 3, 3), middle)
    coarse = run(Layer("down_2", 64), _folded(middle, 2, 2))
    coarse = coarse + run(Layer("encode_2", 64, 3, 3), coarse)
    # All bands at once, over 1.4 s on each side: a kick's click vouches for its thump.
    whole = run(Layer("down_3", 96), _folded(coarse, 1, 16))
    for dilation in (1, 2, 4, 8, 16):
        whole = whole + run(Layer(f"context_{dilation}", 96, 3, dilation=dilation), whole)
    coarse = coarse + _unfolded(run(Layer("up_3", 16 * 64), whole), 1, 16)
    coarse = coarse + run(Layer("decode_2", 64, 3, 3), coarse)
    middle = middle + _unfolded(run(Layer("up_2", 4 * 32), coarse), 2, 2)
    middle = middle + run(Layer("decode_1", 32, 3, 3), middle)
    fine = fine + _unfolded(run(Layer("up_1", 4 * 16), middle), 2, 2)
    fine = fine + run(Layer("decode_0", 16, 3, 3), fine)
    return _unfolded(run(Layer("answer", 2), fine), 1, 2)[..., 0]


def _folded(cells: Any, frames: int, bands: int) -> Any:
    """Each patch of frames × bands as one cell."""
    *batch, length, height, _ = cells.shape
    patches = cells.reshape(*batch, length // frames, frames, height // bands, -1)
    return patches.swapaxes(-3, -2).reshape(*batch, length // frames, height // bands, -1)


def _unfolded(cells: Any, frames: int, bands: int) -> Any:
    *batch, length, height, _ = cells.shape
    patches = cells.reshape(*batch, length, height, frames, -1)
    return patches.swapaxes(-3, -2).reshape(*batch, length * frames, height * bands, -1)


def evaluate(weights: State, layer: Layer, cells: Floats) -> Floats:
    """One layer in numpy, on cells of shape (frames, bands, inputs)."""
    matrix, bias = (weights[layer.name][part].astype(np.float32) for part in ("matrix", "bias"))
    length, height, inputs = cells.shape
    before, below = layer.frames // 2 * layer.dilation, layer.bands // 2
    padded = np.zeros((length + 2 * before, height + 2 * below, inputs), np.float32)
    least = 0 if layer.rectifies else -np.inf
    np.maximum(cells, least, out=padded[before : before + length, below : below + height])
    # The bands under the kernel are adjacent in memory, and its frames are whole rows apart.
    patches = sliding_window_view(padded.reshape(len(padded), -1), layer.bands * inputs, axis=1)
    result = np.empty((length, height, layer.outputs), np.float32)
    step = TILE // height
    for first in range(0, length, step):
        tile = result[first : first + step]
        rows = np.ascontiguousarray(patches[first : first + step + 2 * before, ::inputs])
        tile[:] = bias
        for tap, part in enumerate(np.split(matrix, layer.frames)):
            shifted = rows[tap * layer.dilation :][: len(tile)]
            tile += (shifted.reshape(-1, len(part)) @ part).reshape(tile.shape)
    return result
