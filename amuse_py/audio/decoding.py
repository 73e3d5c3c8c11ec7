"""Decodes audio files."""

import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from amuse_py.audio.files import OPTIONS, AudioError
from amuse_py.plugin import Audio, Floats

MOST_SAMPLES = 1 << 29
"""Over all channels: 100 minutes of CD audio, which take 2 GiB in memory."""
BLOCK = 1 << 15
LARGE = 10_000_000
PADDING = 4096
"""The most samples by which a codec rounds up the end."""
LOUDEST = 1e12
"""Far above 32-bit integers; louder samples overflow the arithmetic of features."""
OGG_PAGE = 1 << 16


class Decoded(NamedTuple):
    audio: Audio
    flags: tuple[str, ...] = ()


def decode(path: Path) -> Decoded:
    """All the audio of a file, at its own rate and channels, and what is odd about it."""
    import av

    # Python 3.11 gets PyAV 18, which refuses tags that are not UTF-8 unless it is told otherwise.
    any_tags: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
    flags: list[str] = []
    try:
        # A file opened by descriptor has no name, so a wrong extension cannot mislead.
        with path.open("rb") as named, os.fdopen(named.fileno(), "rb", closefd=False) as file:
            flags += _missing_bytes(file)
            with av.open(file, options=OPTIONS, **any_tags) as container:
                if not container.streams.audio:
                    raise AudioError("it has no audio stream")
                stream = container.streams.audio[0]
                if (codec := stream.codec_context) is None:
                    raise AudioError("its codec is unknown")
                codec.thread_count = 1
                declared = _declared_seconds(container, stream)
                _refuse_past_limit(declared * codec.sample_rate * codec.channels)
                audio = _joined(_gathered(_blocks(container, stream, flags)))
                audio = _against_header(container, declared, audio, flags)
    except av.FFmpegError as error:
        raise AudioError(f"it is not audio in a known format ({error.strerror})") from error
    except OSError as error:
        raise AudioError(f"it cannot be read ({error.strerror})") from error
    if not in_range(audio):
        first = np.argmin((np.abs(audio.samples) < LOUDEST).all(axis=0)) / audio.rate
        raise AudioError(f"it has NaN, infinite or absurd samples, the first at {first:.3f} s")
    return Decoded(audio, tuple(flags))


def in_range(audio: Audio) -> bool:
    """Whether no sample is NaN, infinite or absurdly large."""
    return bool(-LOUDEST < audio.samples.min() <= audio.samples.max() < LOUDEST)


def _blocks(container: Any, stream: Any, flags: list[str]) -> Iterator[Audio]:
    """Large blocks of samples: converting each small frame on its own is slow."""
    import av

    queue, damaged = av.AudioFifo(), 0
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            damaged += 1
            continue
        for frame in frames:
            frame.pts = None
            if queue.samples >= BLOCK:
                yield _as_audio(queue.read())
            try:
                queue.write(frame)
            except ValueError:  # The format has changed.
                if queue.samples:
                    yield _as_audio(queue.read())
                queue = av.AudioFifo()
                queue.write(frame)
    if queue.samples:
        yield _as_audio(queue.read())
    if damaged:
        flags.append(f"{damaged} damaged packets were skipped")


def _refuse_past_limit(samples: float) -> None:
    if samples > MOST_SAMPLES:
        raise AudioError(f"it is longer than the limit of {MOST_SAMPLES:,} samples")


def _gathered(blocks: Iterator[Audio]) -> list[Audio]:
    """The blocks, joined as they come: the heap would keep a long track's small ones for good."""
    large: list[Audio] = []
    small: list[Audio] = []
    total = 0
    for block in blocks:
        small.append(block)
        total += block.samples.size
        _refuse_past_limit(total)
        if total > (len(large) + 1) * LARGE:
            large.append(_joined(small))
            small = []
    return large + small


def _as_audio(frame: Any) -> Audio:
    samples = frame.to_ndarray()
    if not frame.format.is_planar:
        samples = samples.reshape(frame.samples, -1).T
    if samples.dtype.kind == "f":
        return Audio(samples, frame.sample_rate)
    full_scale = 2.0 ** (8 * samples.itemsize - 1)
    scaled = np.multiply(samples, 1 / full_scale, dtype=np.float32, order="C")
    return Audio(scaled - 1 if samples.dtype.kind == "u" else scaled, frame.sample_rate)


def _joined(blocks: list[Audio]) -> Audio:
    """One signal in the first block's format; joined files may change format part-way."""
    if not blocks:
        raise AudioError("it holds no samples")
    first = blocks[0]
    parts: list[Floats] = []
    for (rate, channels), alike in groupby(blocks, lambda block: (block.rate, block.channels)):
        part = Audio(np.hstack([block.samples for block in alike]), rate).resampled(first.rate)
        same = part if channels == first.channels else part.mono()
        parts.append(np.broadcast_to(same.samples, (first.channels, part.length)))
    return Audio(parts[0] if len(parts) == 1 else np.hstack(parts), first.rate)


def _missing_bytes(file: IO[bytes]) -> list[str]:
    """FFmpeg reads a WAV or Ogg file that was cut short without a word, so look at its bytes."""
    size = os.fstat(file.fileno()).st_size
    if not size:
        raise AudioError("the file is empty")
    header = file.read(8)
    declared = int.from_bytes(header[4:], "little") + 8
    flags = []
    # Programs that write to a pipe put a huge placeholder here.
    if header.startswith(b"RIFF") and size + 64 < declared < 0x7FFF0000:
        flags.append(f"truncated: {size:,} of the declared {declared:,} bytes")
    if header.startswith(b"OggS"):
        file.seek(max(0, size - OGG_PAGE))
        if not re.search(b"OggS\0[\4-\7]", file.read()):
            flags.append("truncated: the page that ends the stream is missing")
    file.seek(0)
    return flags


def _declared_seconds(container: Any, stream: Any) -> float:
    """The length that the header states; 0 if there is none."""
    # Raw MPEG streams only estimate their length, unless an MP3 header gave a start time too.
    estimated = container.format.name in {"mp3", "aac", "mpeg"} and not stream.start_time
    return 0 if estimated or not stream.duration else float(stream.duration * stream.time_base)


def _against_header(container: Any, declared: float, audio: Audio, flags: list[str]) -> Audio:
    """The audio without a codec's padding. Flags it if it is shorter than declared."""
    if declared - audio.seconds > 0.25 + 0.01 * declared:
        flags.append(f"truncated: {audio.seconds:.1f} s of the declared {declared:.1f} s")
    exact = container.format.name == "ogg" or "m4a" in container.format.name
    padded = exact and 1 < declared * audio.rate < audio.length < declared * audio.rate + PADDING
    return audio.cut(0, declared) if padded else audio
