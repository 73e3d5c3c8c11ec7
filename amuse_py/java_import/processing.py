"""AMUSE's feature tables and processing settings, as an extraction and a processing step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Self

from amuse_py.data.amuse import RATE
from amuse_py.data.table import Table
from amuse_py.java_import import methods
from amuse_py.java_import.rows import Remarks, Row
from amuse_py.plugin import FeatureOrSet, FrameFeature, Registry, abridge

USUAL_HOP = 512
LONGEST_FRAME = 16_384
"""A longer one in a feature table is a block that our feature states in seconds."""
RAW_FRAMES = "6"
_WINDOWS = ("AggregationWindow", "ClassificationWindow", "Partition")
STRING = re.compile(r"(.*?)__(.+?)__(-?\d+)(ms|samples)_(-?\d+)(?:ms|samples)(?:_(.*))?")


@dataclass(frozen=True)
class ProcessingSettings:
    """What a processing string holds."""

    steps: str
    converter: str
    size: float
    second: float
    """The step between windows, or in older files their overlap."""
    in_frames: bool
    tag: str
    overlaps: bool = field(compare=False)

    @classmethod
    def of_row(cls, row: Row) -> Self:
        """The settings of a processing task, or of a later one that reads raw features."""
        size, second = (
            row.get(*(f"{window}{name}" for window in _WINDOWS for name in names)) or "-1"
            for names in (["Size"], ["StepSize", "Overlap"])
        )
        converter = row["MatrixToVectorMethod"] if row.type == "processing" else RAW_FRAMES
        in_frames, tag = row.get("Unit").lower() == "samples", row.get("FeatureDescription")
        steps = row.get("ReductionSteps")
        return cls(steps, converter, float(size), float(second), in_frames, tag, _overlaps(row))

    @classmethod
    def of_string(cls, row: Row) -> Self:
        if not (found := STRING.fullmatch(text := row["InputFeatures"])):
            raise ValueError(f"'{text}' is no processing string, such as 1__2__4000ms_2000ms")
        steps, converter, size, unit, second, tag = found.groups("")
        return cls(steps, converter, int(size), int(second), unit != "ms", tag, _overlaps(row))


def _overlaps(row: Row) -> bool:
    return any(f"{window}Overlap" in row.table for window in _WINDOWS)


def features(table: Table, registry: Registry, remarks: Remarks) -> list[Any]:
    """The counterparts of a feature table's rows, on the frames that it gives."""
    known, specs, unknown = registry.java_features(), [], []
    rows = zip(table["Id"], *map(table.get, ("Description", "WindowSize", "StepSize")), strict=True)
    for id, description, frame, hop in rows:
        # `0_1` is feature 0 in another configuration, whose sizes the row states.
        counterparts = known.get(id) or known.get(id.partition("_")[0], ())
        if not counterparts:
            unknown.append(f"{id} ({description})" if description else id)
        for counterpart in counterparts:
            spec = _on_frames(counterpart, int(frame or 0), int(hop or frame or 0), registry)
            if spec not in specs:
                specs.append(spec)
    if unknown:
        remarks.gaps.append(f"these features have no counterpart: {abridge(unknown, 50)}")
    remarks.notes.append("the features measure what AMUSE's do, but do not give the same numbers")
    return specs


def _on_frames(spec: Any, frame: int, hop: int, registry: Registry) -> Any:
    feature = registry.make(FeatureOrSet, spec)
    if not (isinstance(feature, FrameFeature) and 0 < frame <= LONGEST_FRAME and hop > 0):
        return spec
    moved = feature.on_grid(SimpleNamespace(sample_rate=RATE, frame=frame, hop=hop))
    changed = {key: value for key, value in moved if value != getattr(feature, key)}
    return ({"name": spec} if isinstance(spec, str) else spec) | changed if changed else spec


def processing(
    settings: ProcessingSettings, specs: Sequence[Any], remarks: Remarks
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keys of the processing step, and the transforms for training by AMUSE's step."""
    apply, prepare = [], {}
    for step in methods.chain(settings.steps):
        if (found := methods.processors(step)) is not None:
            apply += found
        elif fitted := methods.transform(step):
            prepare[step.text] = fitted
        else:
            remarks.gaps.append(f"the processing step {step.text} has no counterpart")
    keys: dict[str, Any] = {"apply": apply} if apply else {}
    hops = [spec.get("hop", USUAL_HOP) if isinstance(spec, dict) else USUAL_HOP for spec in specs]
    frame_seconds = min(hops, default=USUAL_HOP) / RATE
    frames = None
    if settings.size > 0:
        unit = frame_seconds if settings.in_frames else 0.001
        second = max(settings.second, 0)
        hop = settings.size - second if settings.overlaps else second or settings.size
        keys["window"] = {
            "seconds": round(settings.size * unit, 6),
            "hop_seconds": round(hop * unit, 6),
        }
        keys["track_features"] = "track"  # Java AMUSE extracts before it cuts windows.
        frames = round(settings.size * unit / frame_seconds, 6)
    return keys | methods.summary(methods.method(settings.converter), frames, remarks), prepare
