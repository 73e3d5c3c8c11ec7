"""Brings what earlier releases stored into the current format. Nothing else knows their forms."""

import json
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from amuse_py.data.export import WRITERS, ArrowTable, Row
from amuse_py.plugin import Feature, State, StateError

FORMAT = 3
PULSE_FEATURES = ("pulse_profile", "beat_histogram", "rhythm_scale")
BAND_FEATURES = (
    *("relative_cepstrum", "attack_spectrum", "level_percentiles", "level_slopes"),
    *("modulation_spectrum", "cepstral_modulation", "ripple_spectrum", "band_correlation"),
    *("bass_levels", "tonal_profile", "partial_stability", "pitch_glide", "melodic_motion"),
    *PULSE_FEATURES,
)
FORMER_OPTIONS = {
    "measure_bandwidth": BAND_FEATURES,
    "extrapolate": BAND_FEATURES,
    "zero_past_end": ("tonal_profile", *PULSE_FEATURES),
}
"""The features that have each behaviour. It is off in a model whose file does not turn it on."""
SOUNDS_IN_FORMAT_2 = ("silent", "steady_noise", "hum_or_a_steady_tone", "a_sweep", "speech")
NUMERIC_IN_0_1 = frozenset(
    {"start", "end", "copy", "repeat", "value", "low", "high", "n", "count", "baseline", "ratio"}
    | {"difference", "p_value", "p_holm", "categories", "mean_ratio", "sd_ratio", "sd_difference"}
    | {"comparisons", "mean_difference", "sum_p", "rank", "rank_by_p", "membership", "mean"}
    | {"unscored", "gain"}
)
TEXT_IN_0_1 = frozenset({"path", "row", "fold", "step", "columns"})


def migrated_model(content: State) -> State:
    """The content of a model file of any format, in the current one."""
    for number, migrate in enumerate([_from_format_1, _from_format_2], 1):
        if content["format"] == number:
            content = migrate(content) | {"format": number + 1}
    if content["format"] != FORMAT:
        raise StateError(
            f"it has format {content['format']}, but this version reads up to {FORMAT}. "
            "Upgrade amuse-py."
        )
    return content


def _from_format_1(content: State) -> State:
    """Format 1 had no calibration and no numbers, and one fit for each target or one for all."""
    model = dict(content["model"])
    estimator, targets = model.pop("learner"), model.pop("questions")
    for target in targets:
        target["type"] = "membership" if target.pop("fuzzy", False) else "class"
    indices = list(range(len(targets)))
    fits = [indices] if estimator.pop("joint", False) else [[index] for index in indices]
    estimator["decision"] = "uncalibrated"
    model |= {"estimator": estimator, "targets": targets, "fits": fits}
    unrecorded: State = {"training": {}, "files": {}, "probes": {}, "seen": (), "novelty": {}}
    return content | unrecorded | {"model": model}


def _from_format_2(content: State) -> State:
    unrecorded = {"fingerprints": {"bytes": (), "counts": ()}}
    content = _without_calibrated(_without_former_options(content))
    return _with_sound_checks(_with_several_slopes(content)) | unrecorded


def _with_several_slopes(content: State) -> State:
    """A calibration had one slope, which now has all the weight."""

    def calibration(old: State) -> State:
        if old.keys() != {"floor", "slope", "bias", "offsets"}:
            return old
        several = {"slopes": [old["slope"]], "biases": [old["bias"]], "weights": [1]}
        return {"floor": old["floor"], "offsets": old["offsets"], **several}

    return content | {"states": _rewritten(content["states"], calibration)}


def _with_sound_checks(content: State) -> State:
    """The limits of noise and speech stay, and the training rows' mean becomes the only neighbour.

    The limit on distance was at least 1.5 times their 99th percentile. It loses that factor, since
    no rules on bands and lengths stand beside it any more.
    """
    old, recipe = content["novelty"], content["model"]["recipe"]
    limits = dict(zip(SOUNDS_IN_FORMAT_2, old.get("limits", ()), strict=False))
    neighbourhood = {}
    if len(mean := old.get("mean", ())):
        varies = old["scale"] > 1e-6 * np.abs(mean)
        neighbourhood = {
            "mean": mean,
            "factors": np.divide(1, old["scale"], out=np.zeros(len(mean)), where=varies),
            "points": np.zeros((1, len(mean)), np.int8),
            "spacing": np.array([old["distance"] / 1.5]),
            "limits": np.ones(1),
            "held_out": np.empty(0),
            "compressed": False,
        }
    recipe = recipe and recipe | {"sound_checks": ["non_music"] if old else []}
    novelty = {"limits": limits, "neighbourhood": neighbourhood}
    return content | {"model": content["model"] | {"recipe": recipe}, "novelty": novelty}


def migrated_record(record: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The content of a `run.json`. Version 0.1 listed no tables, so its folders are searched."""
    if "tables" in record:
        return record
    steps = record["task"]["steps"]
    axes = [
        axis for step in steps for variant in step.get("variants", ()) for axis in variant["axes"]
    ]
    files = (
        f for step in steps for kind in WRITERS for f in (folder / step["id"]).glob(f"*.{kind}")
    )
    tables = {file.relative_to(folder).as_posix(): None for file in sorted(files)}
    return record | {"axes": list(dict.fromkeys([*axes, "learning"])), "tables": tables}


def type_in_version_0_1(table: str, column: str, axes: Collection[str]) -> str | None:
    """The type of a column that no record describes. None leaves it to the values."""
    if column in axes or column in TEXT_IN_0_1 or column.startswith("set_"):
        return "string"
    if table in ("labels", "index"):
        return None if column in ("start", "end", "gain") else "string"
    numeric = table in ("vectors", "front", "candidates", "choices") or column.startswith("score_")
    return None if numeric or column in NUMERIC_IN_0_1 else "string"


def migrated_table(name: str, table: ArrowTable) -> ArrowTable:
    """A result table. Rankings without a `measure` began with the worst label as rank 1."""
    columns = table.column_names
    if name != "rankings" or "rank_by_p" not in columns or "measure" in columns:
        return table
    rankings: list[list[Row]] = []
    for row in table.to_pylist():
        if row["rank"] == 1:
            rankings.append([])
        rankings[-1].insert(0, row)
    for ranking in rankings:
        for rank, row in enumerate(ranking, 1):
            row["rank"] = rank
            row["rank_by_p"] = 1 + sum(other["sum_p"] > row["sum_p"] for other in ranking)
    return table.from_pylist([row for ranking in rankings for row in ranking], table.schema)


def _without_former_options(content: State) -> State:
    """An option that was false becomes part of its feature's state, which no task can set."""

    def options(spec: State) -> list[str]:
        return [option for option, names in FORMER_OPTIONS.items() if spec.get("name") in names]

    def stripped(spec: State) -> State:
        return {key: value for key, value in spec.items() if key not in options(spec)}

    recipe = content["model"]["recipe"]
    states = [
        {option: False for option in options(spec) if not spec.get(option)} or None
        for spec in (recipe["features"] if recipe else [])
    ]
    model = content["model"] | {"recipe": _rewritten(recipe, stripped)}
    return content | {"model": model, "feature_states": states}


def _without_calibrated(content: State) -> State:
    """The classifier `calibrated` becomes a vote of one. Stored voters stay uncalibrated."""

    def new_spec(spec: State) -> State:
        if spec.get("name") == "calibrated":
            return {"name": "voting", "classifiers": [spec["classifier"]]}
        return spec

    def new_state(state: State) -> State:
        if state.keys() == {"seen", "model", "power"}:
            return {"voters": [state]}
        if state.keys() == {"voters"}:
            return {"voters": [{"uncalibrated": voter} for voter in state["voters"]]}
        return state

    estimator = content["model"]["estimator"]
    if not re.search('"name": "(calibrated|voting)"', json.dumps(estimator)):
        return content
    model = content["model"] | {"estimator": _rewritten(estimator, new_spec)}
    return content | {"model": model, "states": _rewritten(content["states"], new_state)}


def _rewritten(value: Any, rewrite: Callable[[State], State]) -> Any:
    """A copy in which every nested dict is rewritten, the innermost first."""
    if isinstance(value, dict):
        return rewrite({key: _rewritten(item, rewrite) for key, item in value.items()})
    return [_rewritten(item, rewrite) for item in value] if isinstance(value, list) else value


def with_former_defaults(feature: Feature) -> Feature:
    """The feature with the `former_defaults` that its plugin declares for added parameters."""
    former = getattr(feature, "former_defaults", {})
    added = former.keys() - feature.model_fields_set
    return feature.model_copy(update={key: former[key] for key in added})
