"""The artists that a cell or a tag names."""

import re
from unicodedata import normalize

SEPARATORS = re.compile(r"[;/]|(?<=[\s(\[])(?:(?:feat|ft|vs)\b\.?|featuring\b)(?=[\s\w])")
"""`&` and a comma are no separators, since the names of many bands hold them."""


def split_artists(cell: str) -> tuple[str, ...]:
    """The artists in a cell, without case, spacing and brackets.

    `"Ana feat. Bo; Cy"` gives `("ana", "bo", "cy")`. Two tracks are by the same artist if they
    share any of these names.
    """
    parts = SEPARATORS.split(normalize("NFKC", cell).casefold())
    names = ("".join(part.split()).strip("()[]") for part in parts)
    return tuple(dict.fromkeys(filter(None, names)))
