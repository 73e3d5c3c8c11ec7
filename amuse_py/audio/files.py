"""Opens a path, bytes or an open file for the decoders, and lists the suffixes of audio files."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, TypeAlias

from amuse_py.plugin import AmuseError

AudioSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
"""A path, the bytes of a file, or a file that is open for reading bytes."""

_SOUND = """aac ac3 adts aif aifc aiff amr ape au avr awb bwf caf dff dsf dts dtshd eac3 ec3 flac
    ircam m2a m4a m4b m4r mka mlp mp1 mp2 mp3 mpa mpc mpga nist oga ogg ogx oma opus paf pvf qoa ra
    rf64 sds sf shn snd sox sph spx svx 8svx tak thd tta voc w64 wav wave weba wma wv wve"""
_VIDEO = """3g2 3ga 3gp 3gpp asf avi f4v flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv rm ts vob
    webm wmv"""
SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_SOUND} {_VIDEO}".split())
"""What a folder scan takes for audio. The decoders themselves go by content."""

# With no protocol allowed, a playlist can reach neither the network nor other files.
OPTIONS = {"protocol_whitelist": "none"}
PADDING = re.compile(b"\0*(?=....ftyp)|\0+", re.DOTALL)
"""The zeros after a tag, except those with which an MP4 file begins."""
TAG_REACH = 1 << 15
"""Bytes that are searched for those, and for a last tag that has no footer."""


class AudioError(AmuseError):
    """A file holds no usable audio. The text gives the cause; the caller names the file."""


class EmptySegmentError(AudioError):
    """A segment begins after the end of its file."""


class FileView:
    """A range of a file's bytes. It has no name, so a wrong suffix cannot mislead."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._position = file, start, 0
        self.size = max(0, end - start)

    def part(self, start: int = 0, end: int | None = None) -> "FileView":
        """A view with a position of its own."""
        end = self.size if end is None else end
        return FileView(self._file, self._start + start, self._start + end)

    def read(self, count: int) -> bytes:
        data = self.peek(self._position, count)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def peek(self, position: int, count: int) -> bytes:
        """Read at any position, without moving there."""
        if not 0 <= position < self.size:
            return b""
        try:
            self._file.seek(self._start + position)
            return self._file.read(min(count, self.size - position))
        except OSError as error:
            raise _unreadable(error) from error

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self.size)[whence]) >= 0:
            self._position = position
        return self._position

    def tell(self) -> int:
        return self._position


@contextmanager
def open_bytes(source: AudioSource) -> Iterator[FileView]:
    """The bytes of a source. An open file is read from where it stands, and is left open."""
    file: IO[bytes]
    with ExitStack() as stack:
        try:
            if isinstance(source, str | os.PathLike):
                file = stack.enter_context(open(source, "rb", 1 << 16))
            elif isinstance(source, bytes | bytearray | memoryview):
                file = io.BytesIO(source)
            elif not hasattr(source, "read") or isinstance(source, io.TextIOBase):
                kind = type(source).__name__
                raise AudioError(f'it is a {kind}, not a path, bytes or a file opened with "rb"')
            else:
                file = source
            if not (hasattr(file, "seekable") and file.seekable()):
                file = io.BytesIO(file.read())
            view = FileView(file, file.tell(), file.seek(0, os.SEEK_END))
        except (OSError, ValueError) as error:
            raise _unreadable(error) from error
        if not view.size:
            raise AudioError("the file is empty")
        yield view


def _unreadable(error: Exception) -> AudioError:
    return AudioError(f"it cannot be read ({getattr(error, 'strerror', None) or error})")


@contextmanager
def open_container(source: AudioSource) -> Iterator[Any]:
    """A source as a PyAV container that can open nothing else. Any failure is an `AudioError`."""
    with open_bytes(source) as view, demuxer(view) as container:
        yield container


def demuxer(view: FileView) -> Any:
    import av

    # Python 3.11 gets PyAV 18, which refuses tags that are not UTF-8 unless it is told otherwise.
    any_tags: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
    try:
        return av.open(view.part(), "r", container_options=OPTIONS, **any_tags)
    except av.FFmpegError as error:
        raise AudioError(f"it is not audio in a known format ({error.strerror})") from error


def without_tags(view: FileView) -> FileView:
    """Taggers put ID3 and APE tags around files of any format, where they mislead the decoders."""
    start, end = 0, view.size
    while size := _id3_size(view.peek(start, 10)):
        padding = PADDING.match(view.peek(start + size, TAG_REACH))
        start += size + (padding.end() if padding else 0)
    while 0 < (size := _last_tag_size(view.peek(max(0, end - TAG_REACH), TAG_REACH)[:end])) < end:
        end -= size
    return view.part(start, end)


def holds_id3(view: FileView) -> bool:
    """Whether an ID3v2 tag lies anywhere, as between the parts of a joined file."""
    chunks = (view.peek(at, TAG_REACH + 5) for at in range(0, view.size, TAG_REACH))
    return any(re.search(b"ID3[\2-\4]\0", chunk) for chunk in chunks)


def _id3_size(header: bytes) -> int:
    """The size of the ID3v2 tag that begins with these ten bytes, or 0 if they begin none."""
    if len(header) < 10 or not header.startswith(b"ID3") or max(header[6:10]) > 127:
        return 0
    footer = 10 if header[5] & 16 else 0
    return 10 + footer + sum(byte << 7 * place for place, byte in enumerate(header[9:5:-1]))


def _last_tag_size(tail: bytes) -> int:
    if tail[-32:-24] == b"APETAGEX":
        return int.from_bytes(tail[-20:-16], "little") + (32 if tail[-9] & 128 else 0)
    if tail[-10:-7] == b"3DI":
        return _id3_size(b"ID3" + tail[-7:])
    if (at := tail.rfind(b"ID3")) >= 0 and _id3_size(tail[at : at + 10]) == len(tail) - at:
        return len(tail) - at
    if tail.endswith(b"LYRICS200") and tail[-15:-9].isdigit():
        return int(tail[-15:-9]) + 15
    return 128 if tail[-128:-125] == b"TAG" else 0
