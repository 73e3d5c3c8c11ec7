"""Models of the spectral envelope, and of how it moves."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Frames, Signal
from amuse_py_features.common import Mfcc
from amuse_py_features.representations import over_tiles, ratio

_MODULATION_FRAMES = 16


class Lpc(FrameFeature):
    """Linear prediction coefficients a_1 to a_p, for which x[n] + Σ a_i x[n − i] is least.

    The autocorrelation method on the Hann-windowed frame, by Levinson's recursion (Makhoul 1975).
    Noise at −90 dB is assumed, so that pure tones have a stable solution. Silence gives 0.
    """

    name = "lpc"

    order: int = Field(10, ge=1, le=100)
    """The number of coefficients."""

    def columns(self) -> Sequence[str]:
        return self.numbered(self.order)

    def extract(self, signal: Signal) -> Floats:
        # The first lags of the inverse transform. The window's ends are too low to wrap around.
        bins = np.arange(signal.frame // 2 + 1)
        inverse = np.cos(2 * np.pi / signal.frame * np.outer(np.arange(self.order + 1), bins))
        inverse[:, 2 * bins % signal.frame == 0] /= 2
        lags = over_tiles(signal, lambda tile: inverse @ np.square(tile).astype(float)).T.copy()
        error = lags[0] * (1 + 1e-9)
        a = np.zeros((self.order + 1, signal.count))
        a[0] = 1
        for i in range(1, self.order + 1):
            reflection = np.clip(-ratio((a[:i] * lags[i:0:-1]).sum(axis=0), error), -1, 1)
            a[: i + 1] += reflection * a[i::-1]
            error *= 1 - reflection**2
        return a[1:].T


class DeltaMfcc(Mfcc):
    """The change of each of `mfcc` per frame.

    The slope of the least-squares line through the surrounding frames (Furui 1986); the first and
    last frame are repeated beyond the track's ends. Silence gives 0.
    """

    name = "delta_mfcc"

    radius: int = Field(2, ge=1, le=100)
    """The number of frames on either side."""

    def extract(self, signal: Signal) -> Floats:
        padded = np.pad(super().extract(signal), ((self.radius, self.radius), (0, 0)), "edge")
        shifted = sliding_window_view(padded, signal.count, axis=0)
        steps = np.arange(1, self.radius + 1)
        rises = shifted[self.radius + steps] - shifted[self.radius - steps]
        return np.tensordot(steps / (2 * steps @ steps), rises, 1).T


class Cmrare(FrameFeature):
    """Cepstral modulation ratio regression: how fast the detail of the spectrum changes.

    Each coefficient of the real cepstrum is followed over 16 frames at a time, and the magnitudes
    M_0 to M_8 of that series' transform are averaged over a block. M_1 / M_0 (slow change) and the
    mean of M_2 to M_8 over M_0 (fast change) are two curves over quefrency, and each is fitted
    with a polynomial (after Java AMUSE). The columns are the weights of Legendre polynomials, so
    the first is a curve's mean, and a higher order adds columns while hardly moving the earlier
    ones. The track is cut into equal blocks of about `seconds`, at least one, and each is a frame
    of the result. The level plays no part. Silence gives 0.
    """

    name = "cmrare"

    sample_rate: int = Field(22050, ge=1000, le=384_000)
    """The rate in Hz that the audio is brought to."""
    frame: int = Field(512, ge=64, le=1 << 16)
    """The length in samples of the cepstrum's frames."""
    hop: int = Field(256, ge=1, le=1 << 22)
    """The step between the cepstrum's frames in samples."""
    order: int = Field(10, ge=0, le=20)
    """The order of the polynomials."""
    seconds: float = Field(5, ge=0.1, le=3600)
    """The length of a block."""

    def columns(self) -> Sequence[str]:
        orders = range(self.order + 1)
        return [f"{self.name}_{curve}_{order}" for curve in ("slow", "fast") for order in orders]

    def extract(self, signal: Signal) -> Frames:
        cepstra = over_tiles(signal, _cepstra, signal.frame)
        count = min(max(1, round(signal.seconds / self.seconds)), signal.count)
        curves = np.array([_modulation_ratios(block) for block in np.array_split(cepstra, count)])
        basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, cepstra.shape[1]), self.order)
        weights = curves @ np.linalg.pinv(basis).T
        return Frames(weights.reshape(count, -1), (np.arange(count) + 0.5) * signal.seconds / count)


def _cepstra(tile: Floats, frame: int) -> Floats:
    """Quefrencies 1 to frame / 2. A floor that follows the frame keeps the level out."""
    top = np.maximum(tile.max(axis=0), 1e-20)
    logarithm = np.log(np.maximum(tile / top, 1e-6))
    logarithm -= logarithm[0].copy()  # Makes the cepstrum of silence exactly 0.
    return scipy.fft.irfft(logarithm.astype(np.complex64), frame, axis=0)[1 : frame // 2 + 1]


def _modulation_ratios(cepstra: Floats) -> Floats:
    size, half = _MODULATION_FRAMES, _MODULATION_FRAMES // 2
    if len(cepstra) < size:
        cepstra = np.pad(cepstra, ((0, size - len(cepstra)), (0, 0)), "symmetric")
    series = sliding_window_view(cepstra, size, axis=0)[::half].swapaxes(1, 2)
    angles = (2 * np.pi / size * np.outer(np.arange(half + 1), np.arange(size))).astype(np.float32)
    magnitudes = np.sqrt((np.cos(angles) @ series) ** 2 + (np.sin(angles) @ series) ** 2)
    mean = magnitudes.mean(axis=0)
    return ratio(np.array([mean[1], mean[2:].mean(axis=0)]), mean[0])
