"""Chooses the decoder for a file by its content. Each library is imported when a file needs it."""

import re
from contextlib import suppress
from functools import partial

from amuse_py.audio.chunks import checked_size
from amuse_py.audio.files import AudioError, FileView, without_tags
from amuse_py.audio.ogg import ogg_links
from amuse_py.audio.streams import AudioStream

FFMPEG_FIRST = (b"\xff", b"Creative Voice", b"\1\4")
"""libsndfile ends some MP3 files early, takes the block headers of VOC files for samples, and
takes any file with those two bytes for one of an Akai sampler."""
FREE_BIT_RATE = re.compile(b"\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\0-\x0b]")
"""The header of free-format MP3, which only libsndfile reads. It turns look-alikes into noise."""
BITSTREAM = re.compile(
    b"\x72\xf8\x1f\x4e|\xff\x1f\x00\xe8|\x1f\xff\xe8\x00|\xfe\x7f\x01\x80|\x7f\xfe\x80\x01"
)
"""Rips of surround discs hold AC-3 or DTS in a WAV file that claims to hold plain samples."""


def find_streams(view: FileView, flags: list[str]) -> list[AudioStream]:
    """The streams of a file, in the order in which they are heard."""
    view = without_tags(view)
    head = view.peek(0, 1 << 15)
    if head.startswith(b"OggS"):
        return _ogg_streams(view, flags)
    view = checked_size(view, flags)
    if head.startswith(b"RIFF") and BITSTREAM.search(head):
        with suppress(AudioError):
            if not (stream := _ffmpeg_stream(view, flags)).codec.startswith("pcm"):
                return [stream]
    plain = None if head.startswith(FFMPEG_FIRST) else _sndfile_stream(view, flags)
    if plain and not plain.codec.startswith("MPEG"):
        return [plain]
    try:
        stream = _ffmpeg_stream(view, flags)
    except AudioError as error:
        worth_trying = not head.startswith(b"\xff") or FREE_BIT_RATE.match(head)
        if worth_trying and (plain := _sndfile_stream(view, flags)):
            return [plain]
        if flags or (head[4:8] == b"ftyp" and error.__cause__):
            raise AudioError("its index is missing or damaged, as when it is cut short") from error
        raise
    if stream.format == "mp3":
        from amuse_py.audio.mp3 import mp3_streams

        return mp3_streams(view, flags) or [stream]
    return [stream]


def _ogg_streams(view: FileView, flags: list[str]) -> list[AudioStream]:
    first, *others = ogg_links(view, flags)
    streams = [_ffmpeg_stream(first, flags)]
    for link in others:
        try:
            streams.append(_ffmpeg_stream(link, flags))
        except AudioError as error:
            flags.append(f"damaged: a link of the chain was skipped, since {error}")
    return streams


def _ffmpeg_stream(view: FileView, flags: list[str]) -> AudioStream:
    from amuse_py.audio.ffmpeg import FfmpegStream

    return FfmpegStream(view, flags)


def _sndfile_stream(view: FileView, flags: list[str]) -> AudioStream | None:
    from soundfile import LibsndfileError

    from amuse_py.audio.libsndfile import SndfileStream

    try:
        return SndfileStream(view, flags, partial(_ffmpeg_stream, view, flags))
    except LibsndfileError:
        return None
