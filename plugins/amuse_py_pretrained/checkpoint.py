"""Reads musicnn's layers from the TensorFlow checkpoints in its makers' wheel."""

import io
import math
import zipfile

import numpy as np

from amuse_py.plugin import Floats
from amuse_py_pretrained import download

KERNELS = {
    "conv2d": (7, 38, 204),
    "conv2d_1": (7, 67, 204),
    "conv2d_2": (128, 1, 51),
    "conv2d_3": (64, 1, 51),
    "conv2d_4": (32, 1, 51),
    "conv2d_5": (7, 561, 64),
    "conv2d_6": (7, 64, 64),
    "conv2d_7": (7, 64, 64),
    "dense": (1506, 200),
    "dense_1": (200, 50),
}
"""The shape of each layer: frames, bands or channels, and filters; or inputs and outputs."""
NORM_WIDTHS = (1, 204, 204, 51, 51, 51, 64, 64, 64, 1506, 200)
EPSILON = 1e-3

Pair = tuple[Floats, Floats]


def read_layers(model: str) -> tuple[list[Pair], list[Pair]]:
    """The kernel and bias of each layer, and the scale and shift of each batch norm, in order.

    The hash fixes the file's layout, so its index is not needed: tensors of float32 follow each
    other in the order of their names.
    """
    with zipfile.ZipFile(io.BytesIO(download.wheel())) as archive:
        data = io.BytesIO(archive.read(f"musicnn/{model.upper()}_musicnn/.data-00000-of-00001"))

    def take(*shape: int, trained: bool = True) -> Floats:
        # The optimiser's two moments follow each trained tensor.
        size = math.prod(shape)
        values = np.frombuffer(data.read(4 * size * (3 if trained else 1)), "<f4", size)
        return values.reshape(shape).astype(np.float64)

    norms = {}
    for number in sorted(range(len(NORM_WIDTHS)), key=str):
        width = NORM_WIDTHS[number]
        beta, gamma = take(width), take(width)
        mean, variance = take(width, trained=False), take(width, trained=False)
        scale = gamma / np.sqrt(variance + EPSILON)
        norms[number] = scale, beta - mean * scale
    take(2, trained=False)  # The optimiser's powers of its two decay rates.
    layers = []
    for shape in KERNELS.values():
        bias = take(shape[-1])
        layers.append((take(*shape), bias))
    return layers, [norms[number] for number in sorted(norms)]
