"""Convolution with a room or a device."""

import math
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
import scipy

from amuse_py.plugin import Audio, Drawn, Floats, Host, InputPath
from amuse_py_degradations import synthetic
from amuse_py_degradations.dsp import EPSILON, convolve, energies
from amuse_py_degradations.recordings import converted, read_recording
from amuse_py_degradations.unit import Ranged, Unit


class ImpulseResponse(Unit):
    """Plays the audio through a room, a loudspeaker or a microphone.

    The toolbox's `applyImpulseResponse`. The response is scaled to unit energy, which keeps the
    level of white noise. No dry signal is added, and the tail beyond the clip's end is cut off.
    """

    name = "impulse_response"

    stand_in: synthetic.ResponseName = "great_hall"
    """Which of the toolbox's responses to imitate when there is no `file`."""
    file: InputPath | None = None
    """Your own response. It is mixed to mono unless it has as many channels as the audio."""
    timing: Literal["aligned", "toolbox", "toolbox_2014"] = "aligned"
    """`aligned` puts the response's main peak at time 0. `toolbox` leaves the delay in the audio
    and moves times by the toolbox's estimate of it, the mean group delay, which can be far off.
    `toolbox_2014` cuts that estimate from the start of the audio."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        recording = self._recording(audio.rate, host)
        response, main_peak = _prepared(recording, audio.rate, audio.channels)
        if self.timing == "aligned":
            return convolve(audio.samples, response, main_peak)
        # A compressor further on would lift single precision's error above a millionth.
        result = convolve(audio.samples.astype(np.float64), response)
        if self.timing == "toolbox":
            return result
        return result[:, np.clip(math.ceil(self._delay(recording)), 1, audio.length) - 1 :]

    def shift(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        if self.timing != "toolbox":
            return times
        recording = self._recording(rate, host)
        return times + self._delay(recording) / recording.rate

    def _recording(self, rate: int, host: Host) -> Audio:
        if self.file:
            return read_recording(self.file, host)
        return synthetic.response(self.stand_in, rate)

    def _delay(self, recording: Audio) -> float:
        """The toolbox's estimate, in samples of the recording."""
        if not self.file:
            return synthetic.RESPONSES[self.stand_in].delay * recording.rate
        head = recording.mono().samples[0, :2048].astype(np.float64)
        plain, ramped = scipy.fft.rfft([head, head * np.arange(len(head))], 2048)[:, :1024]
        usable = np.abs(plain) >= 10 * EPSILON
        return float((ramped[usable] / plain[usable]).real.sum()) / 1024


@lru_cache(maxsize=8)
def _prepared(recording: Audio, rate: int, channels: int) -> tuple[Audio, int]:
    """The response at unit energy, and the place of its main peak."""
    samples = converted(recording, rate, channels).samples
    main_peak = int(np.abs(samples).max(axis=0).argmax())
    return Audio(samples / np.sqrt(energies(samples).mean()), rate), main_peak


class Room(Unit):
    """Adds the reverberation of a random synthetic room.

    The response is the direct sound followed by Gaussian noise that decays in each octave, at unit
    energy. Each channel has its own. The tail beyond the clip's end is cut off.
    """

    name = "room"
    seeded = True

    decay: Annotated[float, Ranged(0.02, 20, log=True)] = 0.8
    """The reverberation time (RT60) in seconds, up to 1 kHz."""
    direct: Annotated[float, Ranged(-40, 40)] = 0
    """The energy of the direct sound over that of the reverberation, in dB, up to 1 kHz."""
    damping: Annotated[float, Ranged(0, 0.9)] = 0.2
    """The share of the reverberation's time and energy that each octave above 1 kHz loses."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        rng = np.random.default_rng(drawn["seed"])
        kept = (1 - self.damping) ** np.maximum(np.log2(synthetic.OCTAVES / 1000), 0)
        decays, direct = self.decay * kept, self.direct - 10 * np.log10(kept)
        responses = np.vstack(
            [synthetic.room(decays, direct, self.decay, audio.rate, rng) for _ in audio.samples]
        )
        responses /= np.sqrt(energies(responses).mean())
        return convolve(audio.samples, Audio(responses, audio.rate))
