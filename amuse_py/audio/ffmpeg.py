"""Decodes any container with FFmpeg's libraries, and seeks where the position is certain."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, count, pairwise
from typing import Any

import av

from amuse_py.audio.blocks import Blocks, between
from amuse_py.audio.files import AudioError, FileView, demuxer, holds_id3
from amuse_py.audio.limits import INEXACT_SEEK_SECONDS
from amuse_py.audio.packets import PREROLL, PacketDecoder
from amuse_py.audio.streams import LOST, SMALLEST_FRAME, AudioStream
from amuse_py.plugin import Audio

HEAD = 8192
"""Samples that are decoded before a seek, to learn how packets and samples correspond."""
PADDING = 4096
"""The most samples by which a codec rounds up the end."""
STATED_LENGTH = {"ape", "asf", "caf", "flac", "flv", "matroska", "mov", "tta", "wv"}
"""Formats whose header states the length. Of others it is estimated, or measured."""
SAMPLE_CLOCKS = {"ape", "flac", "mov", "tta", "wv"}
OGG_CLOCKS = {("ogg", "opus"), ("ogg", "vorbis")}
"""Formats, and codecs in Ogg, whose time stamps count the samples from the first."""
EVEN_PACKETS = {"aac", "ac3", "alac", "eac3", "flac", "mp2", "mp3", "opus"}
"""Codecs whose packets hold equally many samples, and so can be counted instead of decoded."""
NOISE_FILLING = {"aac", "ac3", "eac3"}
"""Codecs that fill weak bands with random noise, whose draws depend on all the audio before."""


class _LostPositionError(Exception):
    """A seek cannot tell which sample it has reached."""


class FfmpegStream(AudioStream):
    def __init__(self, view: FileView, flags: list[str]) -> None:
        super().__init__(flags)
        self.view = view
        self._unread = demuxer(view)
        stream = _audio_stream(self._unread)
        self.format = self._unread.format.name.split(",")[0]
        self.codec = stream.codec_context.codec.canonical_name
        self.seconds = float((stream.duration or 0) * stream.time_base)
        self.seconds = self.seconds or (self._unread.duration or 0) / av.time_base
        self.clocked = self.format in SAMPLE_CLOCKS or (self.format, self.codec) in OGG_CLOCKS
        self.seeks = (self.clocked or self.codec in EVEN_PACKETS) and (
            self.codec not in NOISE_FILLING or self.seconds >= INEXACT_SEEK_SECONDS
        )

    def blocks(self, start: float) -> Blocks:
        # A start of inf only measures the length, so an inexact seek will do.
        if (self.seeks and start > 2 * PREROLL) or start == float("inf"):
            try:
                return (yield from self._blocks(start))
            except _LostPositionError:
                self.seeks = False
        yield from self._blocks(0)

    def _blocks(self, start: float) -> Blocks:
        container, self._unread = self._unread or demuxer(self.view), None
        with container:
            stream = _audio_stream(container)
            decoder = PacketDecoder(stream.codec_context, self.flags)
            last: dict[int, Any] = {}
            packets = self._packets(container, stream, last)
            head: list[tuple[int, Audio]] = []
            if start:
                head, packets = self._seek(container, stream, decoder, packets, last, start)
            if self.clocked and self.format != "mov":
                packets = _with_losses(packets, stream.time_base, stream.codec_context.sample_rate)
            elif self.format == "aac" and not start:
                packets = self._counting_bytes(packets)
            blocks = chain(head, decoder.blocks(chain(packets, [None])))
            end = 0.0
            for position, block in self._without_padding(blocks, stream):
                end = (position + block.length) / block.rate
                yield position, block
            self._check_end(container, stream, last, end)

    def _packets(self, container: Any, stream: Any, last: dict[int, Any]) -> Iterator[Any]:
        """The stream's packets. The latest one of every stream is noted in `last`."""
        index = stream.index
        try:
            # Where only the whole file has a length, a video may be what reaches it.
            for packet in container.demux() if stream.duration is None else container.demux(stream):
                if packet.size:
                    last[owner := packet.stream_index] = packet
                    if owner == index:
                        yield packet
        except av.FFmpegError as error:
            self.flags.append(f"truncated: the rest of the file is unreadable ({error.strerror})")

    def _counting_bytes(self, packets: Iterator[Any]) -> Iterator[Any]:
        """The demuxer of raw AAC passes over damage as silently as over tags."""
        skipped = self.view.size
        for packet in packets:
            skipped -= packet.size
            yield packet
        if skipped > SMALLEST_FRAME and not holds_id3(self.view):
            self.flags.append(LOST)

    def _seek(
        self,
        container: Any,
        stream: Any,
        decoder: PacketDecoder,
        packets: Iterator[Any],
        last: dict[int, Any],
        start: float,
    ) -> tuple[list[tuple[int, Audio]], Iterator[Any]]:
        """The first blocks, and the packets from shortly before `start` on."""
        head: list[tuple[int, Audio]] = []
        for mark in packets:
            head += decoder.blocks([mark])
            if decoder.position >= HEAD and len(head) > 2 and mark.duration:
                break
        else:
            raise _LostPositionError
        rate, size, origin = head[0][1].rate, head[-1][1].length, decoder.position
        tick = stream.time_base * rate
        if self.clocked and mark.pts is not None and _keeps_time(stream, self.format, size / tick):
            target = (min(start, self.seconds) - PREROLL) * rate - origin - size
            try:
                container.seek(mark.pts + max(0, int(target / tick)), stream=stream)
            except av.FFmpegError:
                raise _LostPositionError from None
            packets = self._packets(container, stream, last)
            located = _by_clock(packets, mark.pts + mark.duration, origin, tick)
        elif self.codec in EVEN_PACKETS:
            located = _by_count(packets, mark.duration, origin, size)
        else:
            raise _LostPositionError
        recent: deque[tuple[int, Any]] = deque()
        for position, packet in located:
            recent.append((position, packet))
            while len(recent) > 1 and recent[1][0] <= position - PREROLL * rate:
                recent.popleft()
            if position >= start * rate:
                break
        before = [item for item in recent if item[0] <= recent[-1][0] - PADDING]
        if not before or recent[0][0] > min(start * rate, recent[-1][0]) - PREROLL / 2 * rate:
            raise _LostPositionError
        decoder.resume((packet for _, packet in before[:-1]), before[-1][0])
        rest = [packet for _, packet in recent][len(before) - 1 :]
        return head, chain(rest, packets)

    def _without_padding(self, blocks: Blocks, stream: Any) -> Blocks:
        """MP4 and Ogg state where the audio ends within the last packet."""
        if self.format not in {"mov", "ogg"} or not stream.duration:
            return (yield from blocks)
        held: list[tuple[int, Audio]] = []
        for position, block in blocks:
            end = round(self.seconds * block.rate)
            held.append((position, block))
            if not end < position + block.length < end + PADDING:
                yield from held
                held = []
        for position, block in held:
            if (block := between(position, block, 0, end) if end > 1 else block).length:
                yield position, block

    def _check_end(self, container: Any, stream: Any, last: dict[int, Any], found: float) -> None:
        ends = {
            index: float((packet.pts + (packet.duration or 0)) * packet.time_base)
            for index, packet in last.items()
            if packet.pts is not None
        }
        if self.format not in STATED_LENGTH or stream.index not in ends:
            return
        # Where the clock starts late, some writers count the length from there and some from 0.
        begin, reached = float((stream.start_time or 0) * stream.time_base), max(ends.values())
        end = self.seconds if self.seconds > max(begin, reached - 0.25) else begin + self.seconds
        self.check_length(found, found + end - reached)
        if ends[stream.index] - begin - found > 0.25 + 0.001 * found:
            self.flags.append(LOST)


def _audio_stream(container: Any) -> Any:
    """The default one among those that can be decoded, or else the first."""
    if not container.streams.audio:
        raise AudioError("it has no audio stream")
    known = [stream for stream in container.streams.audio if stream.codec_context]
    if not known:
        raise AudioError("its codec is unknown")
    return max(known, key=lambda stream: bool(stream.disposition & stream.disposition.default))


def _keeps_time(stream: Any, format: str, ticks: float) -> bool:
    """MP4 may give each packet any duration, as recorders of video calls and screens do."""
    return format != "mov" or abs(stream.frames * ticks - (stream.duration or 0)) <= 4 * ticks


def _with_losses(packets: Iterator[Any], time_base: Any, rate: int) -> Iterator[Any]:
    """The packets, and the number of samples wherever the demuxer has dropped damaged ones."""
    expected, tick, untimed = None, float(time_base * rate), []
    for packet in packets:
        if (pts := packet.pts) is None:
            untimed.append(packet)
            continue
        lost = 0 if expected is None else round((pts - expected) * tick)
        # Time stamps of Vorbis wander by part of a frame, and a long leap is no loss.
        yield from [lost] if 1024 <= lost <= 60 * rate else untimed
        yield packet
        expected, untimed = pts + packet.duration if packet.duration else None, []
    yield from untimed


def _by_clock(
    packets: Iterator[Any], pts: int, origin: int, tick: Any
) -> Iterator[tuple[int, Any]]:
    """A packet begins where the one before ends: for Vorbis, FFmpeg gets only the ends right."""
    for earlier, packet in pairwise(packets):
        if earlier.pts is None or not earlier.duration:
            raise _LostPositionError
        if (offset := (earlier.pts + earlier.duration - pts) * tick).denominator != 1:
            raise _LostPositionError
        yield origin + int(offset), packet


def _by_count(
    packets: Iterator[Any], duration: int, origin: int, size: int
) -> Iterator[tuple[int, Any]]:
    """Only the last packet may be shorter. Durations are rounded to the container's clock."""
    previous = duration
    for position, packet in zip(count(origin, size), packets):
        if abs(previous - duration) > 1:
            raise _LostPositionError
        previous = packet.duration or 0
        yield position, packet
