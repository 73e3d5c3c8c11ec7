"""The lists that players export: M3U, XSPF, WPL, and the libraries of iTunes and Rekordbox."""

import codecs
import re
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize
from xml.etree.ElementTree import Element, ParseError, fromstring

from amuse_py.data.formats.cells import snake_case
from amuse_py.data.formats.text import decoded, known_code_page, read_bytes
from amuse_py.plugin import InvalidInputError

Record = dict[str, str]
"""What a list says about one track. Its file is under `path`."""

SUFFIXES = (".m3u", ".m3u8", ".xspf", ".wpl", ".zpl")
OTHER_SUFFIXES = (
    *(".pls", ".asx", ".wax", ".b4s", ".fpl", ".nml", ".crate", ".aimppl", ".aimppl4"),
    *(".itl", ".musicdb", ".db", ".sqlite"),
)
"""Players' own lists and databases, which are not read."""
COLUMNS = {"location": "path", "name": "title", "creator": "artist", "label": "record_label"}
"""Our names for the fields of the players."""
DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']((?!utf)[\w-]+)""", re.IGNORECASE)
CONTROLS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
"""XML forbids these characters, but players copy them from tags."""


class PlayerList(NamedTuple):
    tracks: list[Record]
    playlists: dict[str, list[Record]]
    """The playlists of a library, by name."""


def unsupported(path: Path, format: str = "") -> InvalidInputError:
    return InvalidInputError(
        f"{path}: the format {format or path.suffix[1:].upper()} is not read as a list of tracks. "
        "Export it as M3U, XSPF, WPL, or the XML of iTunes or Rekordbox."
    )


def read_list(path: Path, code_page: str | None = None) -> PlayerList:
    """A playlist or a library. The content decides between M3U and XML."""
    data = read_bytes(path)
    start = data[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").replace(b"\0", b"")
    if path.suffix.lower() in OTHER_SUFFIXES:
        raise unsupported(path)
    if start.startswith(b"<"):
        return _read_xml(path, data, code_page)
    if start.lower().startswith(b"[playlist]"):
        raise unsupported(path, "PLS")
    if start and path.suffix.lower() not in (*SUFFIXES, ".txt", ".lst", ""):
        raise unsupported(path)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decoded(data, str(path)).encode()
    # The lines of one M3U file may differ in encoding, so bytes that are not UTF-8 are kept.
    text = data.decode("utf-8-sig", "surrogateescape").replace("\0", "")
    lines = (line.strip().strip('"') for line in re.split(r"[\r\n]+", text))
    return PlayerList([{"path": line} for line in lines if line], {})


def _read_xml(path: Path, data: bytes, code_page: str | None) -> PlayerList:
    try:
        if declared := DECLARED.search(data[:200]):
            code_page = known_code_page(declared[1].decode())
        text = CONTROLS.sub("", decoded(data, str(path), code_page)).lstrip()
        if "<!ENTITY" in text:  # Entities can expand without limit, and no player writes any.
            raise ValueError("it defines entities")
        root = fromstring(text)
    except (ParseError, ValueError) as error:
        raise InvalidInputError(f"{path} cannot be read as XML: {error}") from None
    match kind := _tag(root):
        case "playlist" if root.find("{*}trackList") is not None:
            tracks = root.iterfind("{*}trackList/{*}track")
            fields = ({_tag(child): child.text for child in reversed(track)} for track in tracks)
            return PlayerList(list(map(_record, fields)), {})
        case "smil":
            media = root.iterfind(".//{*}media")
            return PlayerList([_record({"path": item.get("src")}) for item in media], {})
        case "plist":
            return _itunes(_entries(root.find("dict")))
        case "DJ_PLAYLISTS":
            return _rekordbox(root)
    raise unsupported(path, f"of XML that begins with <{kind}>")


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _record(fields: dict[str, Any]) -> Record:
    record = {_column(name): (value or "").strip() for name, value in fields.items()}
    if record.get("year") == "0":
        del record["year"]
    return {"path": "", **record}


@lru_cache(maxsize=1024)
def _column(field: str) -> str:
    name = snake_case(field)
    return COLUMNS.get(name, name)


def _entries(dictionary: Element | None) -> dict[str, Element]:
    """The values by key in a dictionary of a property list, where the two take turns."""
    children = [] if dictionary is None else list(dictionary)
    pairs = zip(children[::2], children[1::2], strict=False)
    return {key.text or "": value for key, value in pairs}


def _itunes(library: dict[str, Element]) -> PlayerList:
    tracks = {}
    for id, track in _entries(library.get("Tracks")).items():
        values = _entries(track).items()
        tracks[id] = _record(
            {k: v.tag if v.tag in ("true", "false") else v.text for k, v in values}
        )
    playlists: dict[str, list[Record]] = {}
    for playlist in library.get("Playlists", ()):
        fields = _entries(playlist)
        if not fields.keys() & {"Master", "Distinguished Kind"}:  # iTunes makes these by itself.
            ids = (item.text for item in playlist.iterfind("array/dict/integer"))
            name = fields["Name"].text if "Name" in fields else None
            _add(playlists, name, [tracks[id] for id in ids if id in tracks])
    return PlayerList(list(tracks.values()), playlists)


def _rekordbox(root: Element) -> PlayerList:
    tracks = [_record(track.attrib) for track in root.iterfind("COLLECTION/TRACK")]
    by_key = {track.get(key): track for track in tracks for key in ("track_id", "path")}
    playlists: dict[str, list[Record]] = {}
    for node in root.iterfind("PLAYLISTS//NODE"):
        keys = (track.get("Key", "") for track in node.iterfind("TRACK"))
        _add(playlists, node.get("Name"), [by_key[key] for key in keys if key in by_key])
    return PlayerList(tracks, playlists)


def _add(playlists: dict[str, list[Record]], name: str | None, tracks: list[Record]) -> None:
    """Add a playlist that is not empty. A name that is taken gets a number."""
    stem = normalize("NFC", name or "").strip() or "playlist"
    names = chain([stem], (f"{stem} {number}" for number in count(2)))
    if tracks:
        playlists[next(name for name in names if name not in playlists)] = tracks
