"""The musicnn network of Pons and Serra (2019), from a patch of samples to its layers.

Two things make it fast. Weight decay has left most filters of the front end with no weights to
speak of (497 of 561 in `msd`), so their outputs are constants, which are folded into the biases
of the next layers. The other filters are applied by a few dense matrix products.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amuse_py.plugin import Floats, Mask, rfft
from amuse_py_features.filters import constant, mel_bank
from amuse_py_features.representations import hann
from amuse_py_pretrained.checkpoint import Pair, read_layers

RATE, FRAME, HOP, BANDS = 16_000, 512, 256, 96
PATCH_FRAMES = 187
PATCH_SAMPLES = (PATCH_FRAMES - 1) * HOP + FRAME
TAPS = 7
"""The frames that every filter spans, except the temporal ones."""
BLOCK = 17
"""The frames that one row of a temporal bank's product gives. It divides `PATCH_FRAMES`."""
NEGLIGIBLE = 1e-3
"""A filter whose scaled weights sum to less than this in magnitude counts as constant."""


class LayerOutputs(NamedTuple):
    """What the network makes of some patches, with a row for each."""

    max: Floats
    """The maximum over time of each channel that is not constant."""
    mean: Floats
    dense: Floats
    """The 200 units of the dense layer, before their ReLU."""


def log_mel(patch: Floats) -> Floats:
    """The network's input for `PATCH_SAMPLES` samples, shape (frames, bands)."""
    spectrum = rfft(sliding_window_view(patch, FRAME)[::HOP] * hann(FRAME))
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    return np.log10(1 + 10_000 * (power @ mel_bank(RATE, FRAME, BANDS).T))


def _weights(values: Floats) -> Floats:
    """As float32, without the tiny values whose denormal products slow some processors down."""
    return constant(np.where(np.abs(values) < 1e-15, 0, values))


def _varies(kernel: Floats, scale: Floats) -> Mask:
    return np.abs(kernel * scale).sum(axis=(0, 1)) >= NEGLIGIBLE


class _Bank(ABC):
    """Filters of the front end, each with ReLU, batch norm and the maximum over frequency."""

    def __init__(self, layer: Pair, norm: Pair) -> None:
        (kernel, bias), (scale, shift) = layer, norm
        self.varies = _varies(kernel, scale)
        self.constants = np.where(self.varies, 0, np.maximum(bias, 0) * scale + shift)
        # ReLU and batch norm are monotonic, so the maximum can come before them. Under a negative
        # scale it becomes the minimum, which is minus the maximum of the negated filter.
        sign = np.sign(scale)
        self.sign, self.bias, self.scale, self.shift = (
            _weights(values[self.varies]) for values in (sign, bias, scale, shift)
        )
        self.arrange((kernel * sign)[..., self.varies])

    def __call__(self, x: Floats) -> Floats:
        return np.maximum(self.maxima(x) * self.sign + self.bias, 0) * self.scale + self.shift

    @abstractmethod
    def arrange(self, kernel: Floats) -> None:
        """Turn the kernel, of shape (frames, bands, filters), into matrices."""

    @abstractmethod
    def maxima(self, x: Floats) -> Floats:
        """Each filter's largest response over frequency, shape (frames, filters)."""


class _TimbralBank(_Bank):
    """Filters that span many bands. After a DFT over the bands they span one bin.

    The responses at a distance d either side of the middle position are C(d) ± S(d), the sums of
    the inverse DFT's cosines and sines. Their maximum is C(d) + |S(d)|, which halves that work.
    """

    def arrange(self, kernel: Floats) -> None:
        # Real and imaginary parts alternate, so that every product is one of real matrices.
        self.forward = _weights(np.fft.rfft(np.eye(BANDS)).view(float))
        middle, angles = (BANDS - kernel.shape[1]) / 2, 2 * np.pi * np.fft.rfftfreq(BANDS)
        phases = np.outer(np.arange(middle, -0.1, -1), angles)
        shares = np.where(angles % np.pi, 2, 1) / BANDS
        self.inverse = _weights(np.array([np.cos(phases), np.sin(phases)]) * shares)
        spectra = np.fft.rfft(kernel, BANDS, axis=1) * np.exp(-1j * middle * angles)[:, None]
        real, imaginary = spectra.real.transpose(1, 2, 0), spectra.imag.transpose(1, 2, 0)
        self.filters = _weights(np.block([[real, imaginary], [-imaginary, real]]))

    def maxima(self, x: Floats) -> Floats:
        padded = np.zeros((self.forward.shape[1], PATCH_FRAMES + TAPS - 1), np.float32)
        padded[:, TAPS // 2 : -(TAPS // 2)] = (x @ self.forward).T
        lagged = sliding_window_view(padded, PATCH_FRAMES, axis=1)
        products = self.filters @ lagged.reshape(-1, 2 * TAPS, PATCH_FRAMES)
        cosines, sines = self.inverse @ products.reshape(len(products), 2, -1).swapaxes(0, 1)
        cosines += np.abs(sines, out=sines)
        return cosines.max(axis=0).reshape(-1, PATCH_FRAMES).T


class _TemporalBank(_Bank):
    """Filters that span many frames of one band. A banded matrix gives `BLOCK` frames at once."""

    def arrange(self, kernel: Floats) -> None:
        self.length, _, count = kernel.shape
        banded = np.zeros((self.length + BLOCK - 1, BLOCK, count))
        for frame in range(BLOCK):
            banded[frame : frame + self.length, frame] = kernel[:, 0]
        self.filters = _weights(banded.reshape(len(banded), -1))

    def maxima(self, x: Floats) -> Floats:
        padded = np.zeros((BANDS, PATCH_FRAMES + self.length - 1), np.float32)
        padded[:, (self.length - 1) // 2 :][:, :PATCH_FRAMES] = x.T
        blocks = sliding_window_view(padded, len(self.filters), axis=1)[:, ::BLOCK]
        responses = blocks.reshape(-1, len(self.filters)) @ self.filters
        return responses.reshape(BANDS, PATCH_FRAMES, -1).max(axis=0)


def _convolve(x: Floats, kernel: Floats) -> Floats:
    """Filters of shape (taps, channels, filters) along the frames of `x`, padded with zeros."""
    padded = np.zeros((len(x) + TAPS - 1, x.shape[1]), x.dtype)
    padded[TAPS // 2 : -(TAPS // 2)] = x
    windows = sliding_window_view(padded.ravel(), TAPS * x.shape[1])[:: x.shape[1]]
    return np.ascontiguousarray(windows) @ kernel.reshape(-1, kernel.shape[2])


class Network:
    """One of the trained models, `msd` or `mtt`."""

    def __init__(self, model: str) -> None:
        layers, norms = read_layers(model)
        self.input_norm = [_weights(values) for values in norms[0]]
        kinds = [_TimbralBank] * 2 + [_TemporalBank] * 3
        self.banks = [kind(layers[i], norms[i + 1]) for i, kind in enumerate(kinds)]
        front = np.concatenate([bank.varies for bank in self.banks])
        constants = np.concatenate([bank.constants for bank in self.banks])

        middle = [[*layer, *norm] for layer, norm in zip(layers[5:8], norms[6:9], strict=True)]
        # The residual connections pass on whatever varied before.
        later = np.logical_or.accumulate([_varies(k, scale) for k, _, scale, _ in middle]).ravel()
        kernel, bias = layers[5]
        # The padding makes the constants' share differ between the frames at a patch's edges.
        bias = bias + _convolve(np.tile(constants, (PATCH_FRAMES, 1)), kernel)
        middle[0][:2] = kernel[:, front], bias
        self.middle = [[_weights(values) for values in layer] for layer in middle]
        self.varies = np.concatenate([np.ones(front.sum(), bool), later])
        """Which of the computed channels are not constant."""

        (kernel, bias), (scale, shift) = layers[8], norms[9]
        # The dense layer takes each channel's maximum and mean in turn.
        computed = np.concatenate([front, np.ones_like(later)]).repeat(2)
        pooled = np.concatenate([constants, np.zeros(len(later))]).repeat(2)
        self.dense = (
            _weights((kernel * scale[:, None])[computed]),
            _weights(bias + (pooled * scale + shift) @ kernel),
        )
        (kernel, bias), (scale, shift) = layers[9], norms[10]
        self.output = _weights(kernel * scale[:, None]), _weights(bias + shift @ kernel)

    def __call__(self, patches: Iterable[Floats]) -> LayerOutputs:
        """The layers for patches of `PATCH_SAMPLES` samples, which are taken one at a time."""
        pooled = np.array([self._pooled(log_mel(patch)) for patch in patches])
        dense = pooled.reshape(len(pooled), -1) @ self.dense[0] + self.dense[1]
        maxima, means = pooled[:, self.varies].transpose(2, 0, 1)
        return LayerOutputs(maxima, means, dense)

    def tags(self, dense: Floats) -> Floats:
        """The scores of the 50 tags for rows of the dense layer."""
        logits = np.maximum(dense, 0) @ self.output[0] + self.output[1]
        return 0.5 + 0.5 * np.tanh(logits / 2)

    def _pooled(self, mel: Floats) -> Floats:
        """The maximum and mean over time of each computed channel, shape (channels, 2)."""
        x = mel * self.input_norm[0] + self.input_norm[1]
        outputs = [np.hstack([bank(x) for bank in self.banks])]
        for number, (kernel, bias, scale, shift) in enumerate(self.middle):
            y = np.maximum(_convolve(outputs[-1], kernel) + bias, 0) * scale + shift
            outputs.append(y + outputs[-1] if number else y)
        channels = np.hstack(outputs)
        return np.column_stack([channels.max(axis=0), channels.mean(axis=0)])


@cache
def network(model: str) -> Network:
    return Network(model)
