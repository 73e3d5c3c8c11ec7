"""Reads a text file in any encoding that spreadsheets, editors and players write."""

import math
from pathlib import Path

from amuse_py.plugin import InvalidInputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""By preference, since nearly any bytes are valid in the last."""


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read ({error.strerror})") from None
    if data.isascii():
        return data.decode()
    from charset_normalizer import from_bytes

    # A `charset=` in the text is part of some cell, and says nothing about the file.
    matches = from_bytes(
        data,
        cp_isolation=ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    if not matches:
        raise InvalidInputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        )
    return str(min(matches, key=lambda match: ENCODINGS.index(match.encoding))).lstrip("\ufeff")
