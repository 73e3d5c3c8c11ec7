"""Builds audio files in memory, with PyAV and soundfile."""

import io
from fractions import Fraction
from functools import cache

import av
import numpy as np
import soundfile

from amuse_py.plugin import Audio


def encoded(audio, container, codec, options=None, start=0, **codec_options):
    """The stream's clock begins at `start` seconds."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", container, options=options or {}) as output:
        stream = add_stream(output, audio, codec, **codec_options)
        output.mux(packets(stream, audio, start))
    return buffer.getvalue()


def add_stream(output, audio, codec, **options):
    options = {"aac": {"aac_coder": "fast"}, "wmav2": {"b": "64000"}}.get(codec, {}) | options
    layout = {1: "mono", 2: "stereo"}[audio.channels]
    return output.add_stream(codec, audio.rate, layout=layout, options=options)


def packets(stream, audio, start=0):
    frame = av.AudioFrame.from_ndarray(audio.samples.copy(), "fltp", stream.layout.name)
    frame.sample_rate, frame.pts = audio.rate, start * audio.rate
    frame.time_base = Fraction(1, audio.rate)
    return stream.encode(frame) + stream.encode(None)


def written(audio, format, subtype=None, **options):
    """A file from libsndfile, whose Vorbis encoder overflows the stack on long input."""
    buffer, layout = io.BytesIO(), (audio.rate, audio.channels, subtype)
    with soundfile.SoundFile(buffer, "w", *layout, format=format, **options) as file:
        for start in range(0, audio.length, 1 << 15):
            file.write(audio.samples[:, start : start + (1 << 15)].T)
    return buffer.getvalue()


def id3(size):
    """A tag whose cover holds this many random bytes."""
    body = b"APIC" + size.to_bytes(4) + bytes(2) + np.random.default_rng(0).bytes(size)
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 127 for shift in (21, 14, 7, 0)) + body


@cache
def music(seconds=8, rate=16000, channels=2):
    """A sweep with bursts of noise: no two moments are alike, and codecs switch frame sizes."""
    time = np.arange(seconds * rate) / rate
    bursts = np.random.default_rng(0).normal(0, 0.1, (channels, len(time))) * (time % 0.31 < 0.04)
    return Audio(0.3 * np.sin(2 * np.pi * (200 + 40 * time) * time) + bursts, rate)


@cache
def sample_file(kind):
    """`music` as "container codec" from FFmpeg, or as "FORMAT SUBTYPE" from libsndfile."""
    if kind.isupper():
        return written(music(), *kind.split())
    rate = 32000 if kind.endswith("ac3") else 16000
    return encoded(music(rate=rate), *kind.split())


def pitch(audio):
    samples = audio.mono().samples[0]
    return np.abs(np.fft.rfft(samples)).argmax() * audio.rate / len(samples)
