"""Opens a path, bytes or an open file for the decoders, and lists the suffixes of audio files."""

import io
import os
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
OPTIONS = {"protocol_whitelist": "none", "max_probe_packets": "1"}


class AudioError(AmuseError):
    """A file holds no usable audio. The text gives the cause; the caller names the file."""


class FileView:
    """The bytes of a file from `start` on. It has no name, so a wrong suffix cannot mislead."""

    def __init__(self, file: "IO[bytes] | FileView", start: int = 0) -> None:
        self._file, self._start, self._position = file, start, 0
        self.size = file.seek(0, os.SEEK_END) - start

    def read(self, count: int) -> bytes:
        data = self.peek(self._position, count)
        self._position += len(data)
        return data

    def peek(self, position: int, count: int) -> bytes:
        """Read at any position, without moving there."""
        self._file.seek(self._start + position)
        return self._file.read(count)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def tell(self) -> int:
        return self._position


@contextmanager
def open_bytes(source: AudioSource) -> Iterator[FileView]:
    """The bytes of a source. An open file is read from where it stands, and is left open."""
    file: IO[bytes]
    try:
        with ExitStack() as stack:
            if isinstance(source, str | os.PathLike):
                file = stack.enter_context(open(source, "rb"))
            elif isinstance(source, bytes | bytearray | memoryview):
                file = io.BytesIO(source)
            elif not hasattr(source, "read") or isinstance(source, io.TextIOBase):
                kind = type(source).__name__
                raise AudioError(f'it is a {kind}, not a path, bytes or a file opened with "rb"')
            else:
                file = source
            if not (hasattr(file, "seekable") and file.seekable()):
                file = io.BytesIO(file.read())
            view = FileView(file, file.tell())
            if view.size <= 0:
                raise AudioError("the file is empty")
            yield view
    except OSError as error:
        raise AudioError(f"it cannot be read ({error.strerror or error})") from error


@contextmanager
def open_container(source: AudioSource) -> Iterator[Any]:
    """A source as a PyAV container that can open nothing else. Any failure is an `AudioError`."""
    import av

    with open_bytes(source) as view:
        try:
            with demuxer(view) as container:
                yield container
        except av.FFmpegError as error:
            raise AudioError(f"it is not audio in a known format ({error.strerror})") from error


def demuxer(view: FileView, format: str | None = None, **options: str) -> Any:
    import av

    # Python 3.11 gets PyAV 18, which refuses tags that are not UTF-8 unless it is told otherwise.
    any_tags: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
    return av.open(FileView(view), "r", format, OPTIONS | options, **any_tags)
