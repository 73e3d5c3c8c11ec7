"""Turns a codec's packets into blocks of samples."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import av
import numpy as np
from av.audio.plane import AudioPlane

from amuse_py.audio.blocks import Blocks
from amuse_py.audio.streams import BLOCK, LOST, as_audio
from amuse_py.plugin import Audio

PREROLL = 2.0
"""Seconds that are decoded before a part, so that the decoder's state has settled."""
SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class PacketDecoder:
    """A damaged packet becomes silence, so that all that follows keeps its time."""

    def __init__(
        self, codec: Any, flags: list[str], shape: tuple[int, int, int] | None = None
    ) -> None:
        codec.thread_count = 1
        if codec.codec.lossless:
            codec.options = {"err_detect": "crccheck+explode"}
        self.codec, self.flags = codec, flags
        self.shape = shape
        """The rate, channels and length of a frame."""
        self.position = 0
        """The number of samples before the next block."""

    def blocks(self, packets: Iterable[Any]) -> Blocks:
        """A number among the packets stands for that many lost samples, and None for the end."""
        for block in self._decoded(packets):
            self.position += block.length
            yield self.position - block.length, block

    def resume(self, preroll: Iterable[Any], position: int) -> None:
        """Go on at another position, given the packets that lead up to it."""
        self.codec.flush_buffers()
        for packet in preroll:
            with suppress(av.FFmpegError):
                self.codec.decode(packet)
        self.position = position

    def _decoded(self, packets: Iterable[Any]) -> Iterator[Audio]:
        queue, channels, decode = av.AudioFifo(), 0, self.codec.decode
        frame = None
        for packet in packets:
            try:
                frames = None if type(packet) is int else decode(packet)
            except av.FFmpegError:
                frames = [] if packet is None else None
            if frames is None:
                yield from _emptied(queue)
                yield from self._silence(frame, packet if type(packet) is int else 0)
                continue
            for frame in frames:
                frame.pts = None
                # Before version 18.1, PyAV's queue crashes when the number of channels changes.
                if frame.layout.nb_channels == channels:
                    try:
                        queue.write(frame)
                        continue
                    except ValueError:  # The rate or the sample format has changed.
                        pass
                yield from _emptied(queue)
                queue, channels = av.AudioFifo(), frame.layout.nb_channels
                queue.write(frame)
            if queue.samples >= BLOCK:
                yield from _emptied(queue)
        yield from _emptied(queue)

    def _silence(self, frame: Any, length: int) -> Iterator[Audio]:
        """Silence in the format of the latest frame, and by default of its length."""
        self.flags.append(LOST)
        if frame is not None:
            self.shape = frame.sample_rate, frame.layout.nb_channels, frame.samples
        if self.shape:
            rate, channels, usual = self.shape
            yield Audio(np.zeros((channels, length or usual), np.float32), rate)


def _emptied(queue: Any) -> Iterator[Audio]:
    if (frame := queue.read()) is None:
        return
    # PyAV's own conversion lacks 64-bit integers, and copies once more.
    kind, channels = SAMPLE_TYPES[frame.format.packed.name], frame.layout.nb_channels
    planes: list[Any] = [AudioPlane(frame, 0)]
    if frame.format.is_planar:
        planes += [AudioPlane(frame, channel) for channel in range(1, channels)]
        samples = np.array([np.frombuffer(plane, kind, frame.samples) for plane in planes])
    else:
        interleaved = np.frombuffer(planes[0], kind, frame.samples * channels)
        samples = interleaved.reshape(-1, channels).T
    yield as_audio(samples, frame.sample_rate)
