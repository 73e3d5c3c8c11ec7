"""Splits chained Ogg files, of which FFmpeg decodes only the first link rightly."""

from amuse_py.audio.files import FileView
from amuse_py.audio.streams import LOST

CAPTURE = b"OggS\0"
CHUNK = 1 << 16
FIRST_PAGE, LAST_PAGE = 2, 4
LARGEST_HEADER = 27 + 255


def ogg_links(view: FileView, flags: list[str]) -> list[FileView]:
    """The files that were joined end to end, as in a recording of an internet radio."""
    bounds, numbers = [[0, view.size]], dict[bytes, int]()
    at, kind, whole = 0, FIRST_PAGE, True
    while len(page := view.peek(at, LARGEST_HEADER)) > 27:
        if not page.startswith(CAPTURE):
            found = view.peek(at, CHUNK + len(CAPTURE)).find(CAPTURE)
            at += CHUNK if found < 0 else found
            continue
        # The first pages of all the streams of one link come together.
        if page[5] & FIRST_PAGE and not kind & FIRST_PAGE:
            bounds[-1][1] = min(bounds[-1][1], at)
            bounds.append([at, view.size])
            numbers.clear()
        kind, serial, number = page[5], page[14:18], int.from_bytes(page[18:22], "little")
        # A radio sends the headers, and then goes on from wherever the broadcast is.
        if numbers.get(serial, number - 1) != number - 1:
            flags.append(LOST)
        if any(page[6:14]):
            numbers[serial] = number
        end = at + 27 + page[26] + sum(page[27 : 27 + page[26]])
        whole, bounds[-1][1] = end <= view.size, min(end, view.size)
        # The next page may begin inside one that was cut short.
        at = end if view.peek(end, len(CAPTURE)) == CAPTURE else at + 1
    if not (whole and kind & LAST_PAGE):
        flags.append("truncated: the page that ends the stream is missing")
    return [view.part(start, end) for start, end in bounds]
