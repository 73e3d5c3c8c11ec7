"""Turns the bytes of a text file into text. No other module chooses an encoding."""

import math
import re
from pathlib import Path

from amuse_py.plugin import InvalidInputError

WESTERN = "cp1252"
HIGH = "[^\0-\x7f\xa0“”„‘’«»–—…·•°´¿¡€©®™]"
NOT_WESTERN = re.compile(
    rf"{HIGH}{{3,}}|(?<!\w){HIGH}{{2}}(?!\w)|[a-zA-Z][ƒ†‡ˆ‰£¤¥¦¨¬¯±³¶¸¹¼¾¿][a-z]|[ÂÃ][^\0-\x7f]"
)
"""What other scripts look like in Windows-1252: runs of accents, and symbols inside words."""
ADVICE = 'Save it as UTF-8, or name its code page in the dataset step: "encoding": "windows-1251".'


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read ({error.strerror})") from None


def read_text(path: Path, code_page: str | None = None, notes: list[str] | None = None) -> str:
    return decoded(read_bytes(path), str(path), code_page, notes)


def decoded(
    data: bytes, source: str, code_page: str | None = None, notes: list[str] | None = None
) -> str:
    """UTF-8, UTF-16 or `code_page`. Without one, Windows-1252 is accepted if it gives words."""
    if data.isascii():
        return data.decode()
    from charset_normalizer import from_bytes

    # The order is that of preference, since nearly any bytes are valid in a code page.
    encodings = ["utf_8", "utf_16", code_page or WESTERN]
    # A `charset=` in the text is part of some cell, and says nothing about the file.
    matches = from_bytes(
        data,
        cp_isolation=encodings,
        threshold=math.inf,
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    if not matches:
        tried = code_page or "Windows-1252"
        raise InvalidInputError(f"{source} is not text in UTF-8, UTF-16 or {tried}. {ADVICE}")
    match = min(matches, key=lambda match: encodings.index(match.encoding))
    text = str(match).lstrip("\ufeff")
    if not code_page and match.encoding == WESTERN:
        if garbled := NOT_WESTERN.search(text):
            line = len(text[: garbled.end()].splitlines())
            raise InvalidInputError(
                f"{source}, line {line}: it is not UTF-8, and its encoding is unknown. {ADVICE}"
            )
        if notes is not None and (word := re.search(rf"\w{{0,20}}{HIGH}\w{{0,20}}", text)):
            notes.append(
                f"{source} was read as Windows-1252, which gives '{word[0]}'. If that is wrong, "
                'name its code page with "encoding".'
            )
    return text


def known_code_page(name: str) -> str:
    """The name by which `decoded` knows a code page; a `ValueError` if there is none."""
    from charset_normalizer.utils import iana_name

    try:
        return iana_name(name.replace("-", "_"))
    except ValueError:
        raise ValueError(
            f"no encoding is called '{name}'. Give one such as windows-1250, windows-1251, gbk "
            "or shift_jis."
        ) from None
