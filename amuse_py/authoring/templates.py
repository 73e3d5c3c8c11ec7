"""Writes task files: from a template, or from the other format."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import amuse_py
from amuse_py.plugin import InvalidInputError, suggest
from amuse_py.taskfile.document import as_text, read_document

REFERENCE_DATA = "../../shared/data/"
IN_PLACE_OF = {
    "genres/audio": ("music", "a folder of audio; to train, with a sub-folder for each class"),
    "genres/labels.csv": (
        "genres.csv",
        "a table with the columns path (of an audio file), genre and, if you know it, artist",
    ),
    "genres/emotions.csv": (
        "emotions.csv",
        "a table with the columns path, artist_id and calmness, which is a rating",
    ),
    "instruments/labels.csv": (
        "instruments.csv",
        "a table of single notes with the columns path and instrument, two or more of each "
        "instrument that the task names",
    ),
    "stems/labels.csv": (
        "stems.csv",
        "a table with the columns path, track (the song's name) and stem (mixture or drums)",
    ),
}
"""In a checkout the templates name the reference data. A user's copy names these instead."""
USERS_FILES = {
    "inbox": "a folder for the new audio",
    "model.amuse": 'a model that you trained; list more under "model", or take it out',
}
"""What templates name that has no counterpart in the reference data."""
REFERENCE_COLUMNS = re.compile(r',?\s+"?(group"?[:=] ?"artist_id"|folds"?[:=] ?"fold")')
"""Keys that name the reference data's columns. Without them, a task finds groups and folds."""
PUBLISHED = "datasets"
"""The folder of the templates that run in a published data set's folder, as it is downloaded."""


def templates() -> dict[str, Path]:
    """The files of `tasks/` by name: inside the installed package, or beside it in a checkout."""
    package = Path(amuse_py.__file__).parent
    folder = package / "tasks" if (package / "tasks").is_dir() else package.parent / "tasks"
    return {
        path.stem if path.suffix == ".json" else path.name: path
        for path in [*sorted(folder.glob("*.*")), *sorted(folder.glob(f"{PUBLISHED}/*.*"))]
    }


def describe_template(path: Path) -> str:
    return read_document(path).value.get("description", "")


def write_template(name: str, target: Path | None) -> tuple[Path, list[str]]:
    """The new file, and each thing that it needs beside it."""
    known = templates()
    if (template := known.get(name.removesuffix(".json"))) is None:
        raise InvalidInputError(f"no template is called '{name}'. {suggest(name, known)}")
    target = target or Path(f"task{template.suffix}")
    text, needs = template.read_text(encoding="utf-8"), []
    if target.suffix.lower() != template.suffix:
        text = as_text(read_document(template).value, target.suffix.lower())
    if template.parent.name == PUBLISHED:
        needs.append("the data set's files as downloaded, where **/ stands for any folders:")
        needs += (f"  {files}" for files in dict.fromkeys(_files_read(template)))
    for ours, (theirs, meaning) in IN_PLACE_OF.items():
        if REFERENCE_DATA + ours in text:
            text = REFERENCE_COLUMNS.sub("", text.replace(REFERENCE_DATA + ours, theirs))
            needs.append(f"{theirs}: {meaning}")
    needs += (f"{file}: {meaning}" for file, meaning in USERS_FILES.items() if f'"{file}"' in text)
    create({target: text})
    return target, needs


def _files_read(template: Path) -> Iterator[str]:
    for step in read_document(template).value["steps"]:
        for table_key in filter(None, (step.get("table"), step.get("join", {}).get("table"))):
            tables = table_key.values() if isinstance(table_key, dict) else [table_key]
            yield from (f"table: {table}" for table in tables)
        if "path" in step:
            yield f"audio: {step['path']}"
        if "folder" in step:
            yield "audio: every file in this folder and below"
        if "annotations" in step:
            yield f"labels: {step['annotations']} beside the audio"


def convert(source: Path, target: Path) -> None:
    """Write a task file in the format that the target's extension names."""
    if target.suffix.lower() not in (".json", ".xml"):
        raise InvalidInputError(f"{target} should end in .json or .xml")
    create({target: as_text(read_document(source).value, target.suffix.lower())})


def create(texts: Mapping[Path, str]) -> None:
    """Write new files; none if any of them exists."""
    if taken := [target for target in texts if os.path.lexists(target)]:
        raise InvalidInputError(
            *(f"{target} already exists. Remove it, or choose another name." for target in taken)
        )
    for target, text in texts.items():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise InvalidInputError(f"{target} cannot be written ({error.strerror})") from None
