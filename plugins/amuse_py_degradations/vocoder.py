"""Changes of tempo and of pitch, each without the other."""

import math
from typing import Annotated

import numpy as np
import scipy
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from amuse_py.plugin import Audio, Drawn, Floats, Host, Ints, kernel
from amuse_py_degradations.dsp import excerpt, peak
from amuse_py_degradations.unit import Ranged, Unit

Spectra = NDArray[np.complex64]

FRAME_SECONDS = 0.08
OVERLAP = 4
FRAMES_AT_ONCE = 32


class TimeStretch(Unit):
    """Changes the tempo and keeps the pitch.

    A phase vocoder with frames of about 80 ms, in which the bins around each spectral peak turn
    together (the identity phase locking of Laroche and Dolson). All channels turn alike, which
    keeps the stereo image. Attacks are smeared over part of a frame.
    """

    name = "time_stretch"

    speed: Annotated[float, Ranged(0.1, 10, log=True)] = 1.1
    """The factor on the tempo; the length is divided by it."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        return stretch(audio, self.speed, max(round(audio.length / self.speed), 1))

    def shift(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        return times / self.speed


class PitchShift(Unit):
    """Changes the pitch and keeps the length: `time_stretch`, then resampling."""

    name = "pitch_shift"

    semitones: Annotated[float, Ranged(-36, 36)] = 2
    """The interval, upwards if positive."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        ratio = 2 ** (self.semitones / 12)
        stretched = stretch(audio, 1 / ratio, math.ceil((audio.length + 1) * ratio))
        return np.stack([soxr.resample(channel, ratio, 1)[: audio.length] for channel in stretched])


def stretch(audio: Audio, speed: float, length: int) -> Floats:
    """`length` samples, of which number n holds the sound of input sample n × `speed`."""
    size = max(1 << round(math.log2(FRAME_SECONDS * audio.rate)), 16)
    hop = size // OVERLAP
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    closing = window / np.float32(window @ window / hop)
    # Only the sequels' phases count. Turned down, their products with the spectra cannot overflow.
    muted = window * np.float32(max(peak(audio.samples), 1) ** -2)
    # The first frame ends one hop into the output, so that every sample lies in all its frames.
    count = -(-length // hop) + OVERLAP - 1
    centres = np.arange(-1, count) * hop + (hop - size // 2)
    starts = np.rint(centres * speed).astype(np.intp) - size // 2
    result = np.zeros((audio.channels, count + OVERLAP - 1, hop), np.float32)
    turns = np.ones(size // 2 + 1, np.complex64)
    for first in range(0, count, FRAMES_AT_ONCE):
        previous = starts[:-1][first : first + FRAMES_AT_ONCE]
        block_starts = starts[1:][first : first + FRAMES_AT_ONCE]
        spectra = _spectra(audio.samples, block_starts, window)
        # Each frame must take on the phases that its predecessor reaches one hop later.
        sequels = _spectra(audio.samples, previous + hop, muted)
        # Until a frame's middle reaches the audio, the attack is left as it is.
        _lock_phases(spectra, sequels, turns, max(OVERLAP // 2 - first, 0))
        frames = scipy.fft.irfft(spectra, size)
        frames *= closing
        for part, pieces in enumerate(np.split(frames, OVERLAP, axis=2)):
            result[:, first + part : first + part + len(block_starts)] += pieces
    return result.reshape(audio.channels, -1)[:, size - hop :][:, :length]


def _spectra(samples: Floats, starts: Ints, window: Floats) -> Spectra:
    part = excerpt(samples, starts[0], starts[-1] + len(window))
    frames = sliding_window_view(part, len(window), axis=1)[:, starts - starts[0]]
    frames *= window
    return np.ascontiguousarray(scipy.fft.rfft(frames))


@kernel
def _lock_phases(spectra: Spectra, sequels: Spectra, turns: Spectra, first: int) -> None:
    """Turn the spectra, of shape (channels, frames, bins), in place from frame `first` on.

    `turns` holds the unit phasor by which each bin of the latest frame was turned.
    """
    channels, frames, bins = spectra.shape
    power = np.zeros(bins + 1, np.float32)
    steps = np.empty(bins, np.complex64)
    owners = np.empty(bins, np.uint32)
    for frame in range(first, frames):
        for index in range(bins):
            power[index] = steps[index] = 0
        for channel in range(channels):
            spectrum, sequel = spectra[channel, frame], sequels[channel, frame]
            for index in range(bins):
                value = spectrum[index]
                power[index] += value.real * value.real + value.imag * value.imag
                steps[index] += sequel[index] * value.conjugate()
        for index in range(bins):
            step = steps[index] * turns[index]
            # Where there is silence, the turn starts afresh from 1.
            real = step.real + np.float32(1e-18)
            scale = np.float32(1) / np.sqrt(real * real + step.imag * step.imag + np.float32(1e-38))
            steps[index] = complex(real * scale, step.imag * scale)
        # Each bin belongs to the peak that is reached by going uphill, first leftwards, then right.
        owner = 0
        for index in range(bins):
            owner = owner if index > 0 and power[index - 1] > power[index] else index
            owners[index] = owner
        for back in range(bins):
            at = np.uint64(bins - 1 - back)
            leftwards = owners[at]
            owner = owner if power[at + np.uint64(1)] > power[at] else leftwards
            turns[at] = steps[np.uint64(owner)]
        for channel in range(channels):
            spectrum = spectra[channel, frame]
            for index in range(bins):
                spectrum[index] *= turns[index]
