"""Reads impulse responses and sounds, and converts them to a track's rate and channels."""

from functools import lru_cache
from pathlib import Path

from amuse_py.plugin import AmuseError, Audio, Host
from amuse_py_degradations.sinc import resample


def read_recording(path: Path, host: Host) -> Audio:
    recording = host.read_audio(path)
    if not recording.samples.any():
        raise AmuseError(f"{path} is silent, so nothing can be degraded with it")
    return recording


@lru_cache(maxsize=8)
def converted(recording: Audio, rate: int, channels: int) -> Audio:
    """The recording at `rate`, in mono unless it has `channels` channels."""
    source = recording if recording.channels == channels else recording.mono()
    return Audio(resample(source.samples, rate, recording.rate), rate)
