"""Tells whether a WAV, AIFF, CAF or AU file was cut short, which no decoder reports."""

import struct

from amuse_py.audio.files import FileView

LAYOUTS = {
    b"RIFF": (12, "<4sI", 2),
    b"RIFX": (12, ">4sI", 2),
    b"FORM": (12, ">4sI", 2),
    b"caff": (8, ">4sq", 1),
    b"riff": (40, "<4s12xq", 8),
}
"""Where a format's first chunk lies, how a chunk gives its name and size, and their alignment."""
MAX_CHUNKS = 1000
PLACEHOLDERS = range(0x7F000000, 1 << 32), range(1 << 62, 1 << 64)
"""Programs that write to a pipe state such sizes."""
SLACK = 256
"""Bytes that a careless writer may miscount, or that were taken for a tag."""


def checked_size(view: FileView, flags: list[str]) -> FileView:
    """The file, flagged if it is too short for the samples that its header states."""
    start, size = _audio_chunk(view)
    end = start + size
    if end > view.size + SLACK and not any(size in sizes for sizes in PLACEHOLDERS):
        flags.append(f"truncated: {view.size:,} of the declared {end:,} bytes")
    # libsndfile would take whatever follows the samples of a W64 file for more of them.
    return view.part(0, end) if start < end < view.size and view.peek(0, 4) == b"riff" else view


def _audio_chunk(view: FileView) -> tuple[int, int]:
    """Where the samples begin and how many bytes the header states for them; else 0 and 0."""
    head = view.peek(0, 36).ljust(36)
    if (magic := head[:4]) == b".snd":
        return struct.unpack_from(">II", head, 4)
    if magic == b"RF64":
        return 0, struct.unpack_from("<Q", head, 28)[0]
    if magic in LAYOUTS:
        at, layout, alignment = LAYOUTS[magic]
        header = struct.calcsize(layout)
        for _ in range(MAX_CHUNKS):
            name, size = struct.unpack(layout, view.peek(at, header).ljust(header))
            size -= header if magic == b"riff" else 0
            at += header
            if name in (b"data", b"SSND", b"BODY") or view.peek(at, 4) == b"movi":
                return at, size
            if not 0 <= size < view.size - at:
                break
            at += size + -size % alignment
    return 0, 0
