"""Finds the frames of MP3 files. Their headers are the only exact record of time and length."""

import re
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import av

from amuse_py.audio.blocks import Blocks, between
from amuse_py.audio.files import FileView
from amuse_py.audio.packets import PREROLL, PacketDecoder
from amuse_py.audio.streams import BLOCK, LOST, SMALLEST_FRAME, AudioStream

CHUNK = 1 << 18
DECODER_DELAY = 529
LARGEST_FRAME = 2881
SYNC = re.compile(b"\xff(?=[\xe2-\xff])")
TAG = re.compile(b"ID3|TAG|LYRICS")
LOW_RATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
KILOBITS = {
    (1, 1): range(32, 449, 32),
    (1, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (1, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (2, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (2, 2): LOW_RATES,
    (2, 3): LOW_RATES,
}
"""The bit rates of each MPEG version and layer."""


class MpegFormat(NamedTuple):
    rate: int
    samples: int
    sizes: dict[bytes, int]
    """The bytes of a frame, by its first three."""


class EncoderHeader(NamedTuple):
    """What an encoder writes into a first, silent frame. All but `frames` are in samples."""

    frames: int = 0
    delay: int = 0
    padding: int = 0


class Mp3Stream(AudioStream):
    def __init__(
        self, view: FileView, flags: list[str], format: MpegFormat, header: EncoderHeader | None
    ) -> None:
        super().__init__(flags)
        self.view, self.mpeg, self.header = view, format, header or EncoderHeader()
        self.offsets: list[int] = []

    @property
    def seconds(self) -> float:  # type: ignore[override]
        return (self._end - self.header.delay) / self.mpeg.rate

    @property
    def _end(self) -> int:
        """Where more frames follow than the header knows of, there is no padding to remove."""
        end, stated = (n * self.mpeg.samples for n in (len(self.offsets), self.header.frames))
        return end if end > stated else min(end, stated - self.header.padding)

    def blocks(self, start: float) -> Blocks:
        rate, samples, _ = self.mpeg
        self.check_length(self.seconds, self.header.frames * samples / rate)
        delay, end = self.header.delay, self._end
        for position, block in self._decoded(min(start, self.seconds)):
            if (block := between(position, block, delay, end)).length:
                yield max(position - delay, 0), block

    def _decoded(self, start: float) -> Blocks:
        rate, samples, _ = self.mpeg
        channels = 1 if self.view.peek(self.offsets[0] + 3, 1) >= b"\xc0" else 2
        codec = av.CodecContext.create("mp3float", "r")
        decoder = PacketDecoder(codec, self.flags, (rate, channels, samples))
        head, first = self.header.delay // samples + 1, int(start * rate) // samples - 1
        # A frame's data may begin 511 bytes before it, which is many frames at a low bit rate.
        preroll, run = max(int(PREROLL * rate) // samples, 64), BLOCK // samples

        def resume(at: int) -> None:
            decoder.resume(map(_packet, self._frames(max(0, at - preroll), at)), at * samples)

        if first - preroll > head:
            yield from decoder.blocks(map(_packet, self._frames(0, head)))
            resume(first)
        for at in range(decoder.position // samples, len(self.offsets), run):
            frames = self._frames(at, at + run)
            # One packet for many frames is quicker, but does not tell which of them is damaged.
            blocks = list(decoder.blocks([_packet(b"".join(frames))]))
            if decoder.position != (at + len(frames)) * samples:
                resume(at)
                blocks = list(decoder.blocks(map(_packet, frames)))
            yield from blocks

    def _frames(self, first: int, last: int) -> list[bytes]:
        offsets, sizes = self.offsets[first:last], self.mpeg.sizes
        base = offsets[0] if offsets else 0
        data = self.view.peek(base, max(offsets, default=0) - base + LARGEST_FRAME)
        return [data[at : at + sizes[data[at : at + 3]]] for at in (o - base for o in offsets)]


def _packet(data: bytes) -> Any:
    """The decoder reads past a frame that is cut short, and PyAV puts no zeros there."""
    return av.Packet(memoryview(data + bytes(LARGEST_FRAME))[: len(data)])


def mp3_streams(view: FileView, flags: list[str]) -> list[AudioStream]:
    """A stream for each file that was joined, without the tags and damage in between."""
    streams: list[Mp3Stream] = []
    end = 0
    while found := _next_frames(view, end):
        start, format = found
        header = _header(view.peek(start, 200))
        if streams and start - end >= SMALLEST_FRAME and not TAG.search(view.peek(end, 256)):
            flags.append(LOST)
        if header or not streams or format != streams[-1].mpeg:
            streams.append(Mp3Stream(view, flags, format, header))
        if header:
            start += format.sizes[view.peek(start, 3)]
        end = _walk(view, start, format.sizes, streams[-1].offsets)
    # Without a header that states the length, only the last frame can show that more was to come.
    if end > view.size and not streams[-1].header.frames:
        flags.append("truncated: the last frame is cut short")
    return [stream for stream in streams if stream.seconds > 0]


def _walk(view: FileView, start: int, sizes: dict[bytes, int], offsets: list[int]) -> int:
    """Note the frames that follow each other from `start`, and return where they end."""
    size_of, note = sizes.get, offsets.append
    while True:
        data, at = view.peek(start, CHUNK), 0
        while size := size_of(data[at : at + 3]):
            note(start + at)
            at += size
        if not at:
            return start
        start += at


def _next_frames(view: FileView, start: int) -> tuple[int, MpegFormat] | None:
    """The next place where three frames of one format follow each other, as chance never does."""
    for base in range(start, view.size, LARGEST_FRAME):
        data = view.peek(base, 3 * LARGEST_FRAME + 3)
        for match in SYNC.finditer(data, 0, LARGEST_FRAME + 1):
            at = match.start()
            if format := _formats().get(data[at : at + 3]):
                for _ in range(2):
                    at += format.sizes.get(data[at : at + 3], 0)
                if data[at : at + 3] in format.sizes:
                    return base + match.start(), format
    return None


def _header(frame: bytes) -> EncoderHeader | None:
    """The Xing or VBRI header that a frame holds in place of audio."""
    if frame[36:40] == b"VBRI":
        return EncoderHeader(int.from_bytes(frame[50:54]))
    at = ((21, 13), (36, 21))[frame[1] >> 3 & 1][frame[3] >= 0xC0]
    if frame[at : at + 4] not in (b"Xing", b"Info"):
        return None
    fields = int.from_bytes(frame[at + 4 : at + 8])
    frames = int.from_bytes(frame[at + 8 : at + 12]) if fields & 1 else 0
    at += 8 + sum(size for bit, size in enumerate((4, 4, 100, 4)) if fields >> bit & 1)
    if frame[at : at + 4] not in (b"LAME", b"Lavf", b"Lavc"):
        return EncoderHeader(frames)
    delay, padding = divmod(int.from_bytes(frame[at + 21 : at + 24]), 1 << 12)
    return EncoderHeader(frames, delay + DECODER_DELAY, padding - DECODER_DELAY)


@cache
def _formats() -> dict[bytes, MpegFormat]:
    """The format of a frame, by its first three bytes."""
    formats = {}
    versions = (3, 1, 1), (2, 2, 2), (0, 2, 4)
    for (bits, version, divisor), layer, (index, full_rate) in product(
        versions, (1, 2, 3), enumerate((44100, 48000, 32000))
    ):
        samples = 384 if layer == 1 else 576 if (version, layer) == (2, 3) else 1152
        format, slot = MpegFormat(full_rate // divisor, samples, {}), 4 if layer == 1 else 1
        for code, kilobits in enumerate(KILOBITS[version, layer], 1):
            slots = samples * kilobits * 125 // (format.rate * slot)
            for unprotected, padded, private in product((0, 1), repeat=3):
                second = 0xE0 | bits << 3 | 4 - layer << 1 | unprotected
                key = bytes([0xFF, second, code << 4 | index << 2 | padded << 1 | private])
                format.sizes[key], formats[key] = (slots + padded) * slot, format
    return formats
