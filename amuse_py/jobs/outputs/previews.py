"""The output behind the report's players: a few seconds of a track, degraded or separated."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from amuse_py.audio.decoding import DecodedAudio
from amuse_py.cache.keys import key_of
from amuse_py.jobs.outputs.base import ColumnGroup, TrackOutput, TrackResult
from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.plugin import Audio, Floats, Ints, State

PREVIEW = ColumnGroup("excerpts", 0)
SECONDS = 4
CONTEXT = 31
"""The most seconds that are degraded or separated to cut an excerpt from."""
COLUMNS, BANDS, FRAME = 200, 88, 2048
LOWEST_HZ = 60
RANGE_DB = 80
LEVELS = 64


class PreviewOutput(TrackOutput):
    """Clips for the report. They share one gain and scale, so that a quiet one stays quiet."""

    def __init__(self, audio_specs: Sequence[AudioSpec], seconds: float = SECONDS) -> None:
        self.audio_spec, self.all, self.seconds = audio_specs[0], audio_specs, seconds
        self.key = key_of([seconds, *(audio_spec.key for audio_spec in audio_specs)])

    def audio_specs(self) -> Sequence[AudioSpec]:
        return [self.audio_spec, *(spec for spec in self.all if spec.reader)]

    def make(
        self, renderer: TrackRenderer, groups: Sequence[ColumnGroup], argument: Any
    ) -> TrackResult:
        loaded = renderer.loaded(self.audio_spec.copy_spec)
        context, skipped = _middle(loaded.audio, CONTEXT)
        middle = TrackRenderer(renderer.track, renderer.seed_key, self.all, DecodedAudio(context))
        _, start = _middle(context, self.seconds)
        clips = [
            _clip(renderer.audio(spec), skipped + start, self.seconds)
            if spec.reader
            else _clip(middle.audio(spec), start, self.seconds)
            for spec in self.all
        ]
        info = {"start": loaded.start + skipped + start, **encoded_clips(clips)}
        return TrackResult(np.zeros((0, 2)), info, {PREVIEW.key: np.zeros((0, 0))})


def encoded_clips(sounds: Sequence[Audio]) -> State:
    """An MP3 and a spectrogram of each sound, all with one gain and one scale."""
    rate = 22050 if all(sound.rate <= 22050 for sound in sounds) else 44100
    clips = [sound.mono().resampled(rate) for sound in sounds]
    gain = 0.9 / max(1e-3, *(float(np.abs(clip.samples).max(initial=0)) for clip in clips))
    decibels = np.array([spectrogram(clip) for clip in clips])
    above = decibels - max(decibels.max(), -RANGE_DB / 2) + RANGE_DB
    return {
        "seconds": clips[0].seconds,
        "rate": rate,
        "levels": (np.clip(above / RANGE_DB, 0, 1) * (LEVELS - 1)).round().astype(np.uint8),
        "mp3": [_mp3(clip.samples[0] * gain, rate) for clip in clips],
    }


def _middle(audio: Audio, seconds: float) -> tuple[Audio, float]:
    start = max(0, (audio.seconds - seconds) / 2)
    return audio.cut(start, start + seconds), start


def _clip(audio: Audio, start: float, seconds: float) -> Audio:
    """The clip of this audio, which a degradation may have shortened."""
    start = max(0, min(start, audio.seconds - seconds))
    return audio.cut(start, start + seconds)


def spectrogram(audio: Audio) -> Floats:
    """Peak levels in dB, shape (BANDS, COLUMNS), on a logarithmic frequency axis, highest first."""
    frame = FRAME * audio.rate // 44100
    padded = np.pad(audio.samples[0], frame // 2)
    centres = ((np.arange(COLUMNS) + 0.5) * audio.length / COLUMNS).astype(int)
    frames = padded[centres[:, None] + np.arange(frame)] * np.hanning(frame)
    magnitudes = np.abs(np.fft.rfft(frames)) * 4 / frame
    edges = np.geomspace(LOWEST_HZ, audio.rate / 2, BANDS + 1)[:-1] * frame / audio.rate
    bands = np.maximum.reduceat(magnitudes, edges.round().astype(int), axis=1)
    return 20 * np.log10(bands.T[::-1] + 1e-10)


def _mp3(samples: Floats, rate: int) -> Ints:
    import soundfile

    file = io.BytesIO()
    quality = {"compression_level": 0.6, "bitrate_mode": "VARIABLE"}
    soundfile.write(file, samples, rate, format="MP3", **quality)
    return np.frombuffer(file.getvalue(), np.uint8)
