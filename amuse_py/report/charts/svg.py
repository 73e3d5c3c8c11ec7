"""SVG elements. `text` and `tip` escape their content; nothing else may hold a user's words."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple
from unicodedata import east_asian_width

from markupsafe import Markup

from amuse_py.results.words import legible

INK, MUTED, RULE = "#1c2330", "#5d6675", "#e1e4e9"
FONT = "Inter, 'Helvetica Neue', 'Segoe UI', Roboto, Arial, sans-serif"
SIZE = 11
GAP = 14
NARROW, WIDE = frozenset("fijlrtI.,:;'|!()[] -"), frozenset("mwMW@%=+<>")


class Drawing(NamedTuple):
    width: float
    height: float
    body: str
    pinned: "Drawing | None" = None
    """A copy of its row labels, which stays in sight while the rest scrolls."""

    def svg(self, title: str) -> Markup:
        width, height = round(self.width), round(self.height)
        return Markup(
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="{FONT}" font-size="{SIZE}" fill="{INK}" '
            f'role="img" aria-label="{escape(legible(title))}">{self.body}</svg>'
        )


def tag(name: str, *children: str, **attributes: float | str | None) -> str:
    pairs = "".join(
        f' {key.replace("_", "-")}="{value if isinstance(value, str) else f"{value:.5g}"}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{pairs}>{''.join(children)}</{name}>" if children else f"<{name}{pairs}/>"


def tip(words: str) -> str:
    return tag("title", escape(legible(words)))


def text(
    words: str, x: float, y: float, anchor: str = "start", room: float = 2000, **style: float | str
) -> str:
    """A line with its middle at `y`. If it needs more room, it is cut and has the rest as a tip."""
    shown = fitted(words, room)
    content = escape(shown) + (tip(words) if shown != words else "")
    aligned = None if anchor == "start" else anchor
    return tag("text", content, x=x, y=y + 4, text_anchor=aligned, **style)


def slanted(words: str, x: float, y: float, anchor: str, room: float) -> str:
    return text(words, 0, 0, anchor, room, transform=f"translate({x:.1f} {y:.1f}) rotate(-45)")


def heading(words: str, x: float, room: float) -> str:
    return text(words, x, 8, room=room / 1.2, font_weight=600, font_size=12)


def line(
    x1: float, y1: float, x2: float, y2: float, colour: str = RULE, **style: float | str
) -> str:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, **style)


def width(words: str) -> float:
    """An estimate that holds for the widest of the usual sans-serif fonts."""
    return SIZE * sum(map(_ems, legible(words)))


def widest(texts: Iterable[str], most: float) -> float:
    return min(most, max(map(width, texts), default=0))


def _ems(character: str) -> float:
    if character in WIDE or east_asian_width(character) in "WF":
        return 1.0
    return 0.37 if character in NARROW else 0.72 if character.isupper() else 0.62


def fitted(words: str, room: float) -> str:
    """The middle goes, since labels often differ only at their ends."""
    words = legible(words)
    if len(words) <= room and width(words) <= room + 0.01:
        return words
    for kept in range(min(len(words) // 2, int(room / SIZE / 0.7)), 0, -1):
        if width(short := f"{words[:kept]}…{words[-kept:]}") <= room:
            return short
    return "…"


def flowed(rows: Iterable[Sequence[Drawing]], most: float) -> Drawing:
    """Drawings on white as one. Each row starts a line, and wraps where it passes `most`."""
    parts, right, bottom = [], 0.0, 0.0
    for row in rows:
        x, y = float(GAP), bottom + GAP
        for drawing in row:
            if x > GAP and x + drawing.width > most:
                x, y = GAP, bottom + GAP
            parts.append(tag("g", drawing.body, transform=f"translate({x:.0f} {y:.0f})"))
            x += drawing.width + GAP
            right, bottom = max(right, x), max(bottom, y + drawing.height)
    paper = tag("rect", width="100%", height="100%", fill="#fff")
    return Drawing(right, bottom + GAP, paper + "".join(parts))
