"""The errors that a user sees as a message, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class AmuseError(Exception):
    """The root error. Its text names the file, the place and the cause."""


class InvalidInputError(AmuseError):
    """A task or one of its inputs cannot be used. It holds every problem found."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*dict.fromkeys(problems))

    def __str__(self) -> str:
        return "\n".join(self.args)


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or else lists some of them."""
    names = {name.casefold(): name for name in valid}
    if nearest := get_close_matches(word.casefold(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    return f"Choose from: {abridge(sorted(names.values()), 20)}."


def abridge(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more if texts else "none"
