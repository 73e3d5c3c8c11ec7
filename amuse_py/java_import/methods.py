"""AMUSE's numbered methods with their positional parameters, in the words of our tasks."""

import math
import re
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

from amuse_py.data.table import Table
from amuse_py.java_import.rows import UNSET, Remarks
from amuse_py.plugin import abridge

PARAMETERS = r"(?:\|[^|]*\||[^\]|])*"
"""A path among them stands between bars."""
METHOD = rf"(\d+)(?:\[({PARAMETERS})\])?"
EVENTS = {"b": "beats", "t": "tatums", "o": "onsets"}
PRUNERS = {0: "tatums", 3: "beats", 7: "onsets"}
OUTLIERS = {0: "density", 1: "distance", 2: "lof"}
NOTE_POINTS = ("attack_start", "attack", "onset", "release", "release_end")
MEASURES: dict[str, list[str]] = {
    "0": ["frame_share"],
    "1": ["value_share"],
    "2": ["data_reduction"],
    "104": ["accuracy"],
    "105": ["precision"],
    "106": ["recall"],
    "107": ["specificity"],
    "108": ["f1"],
    "110": ["youden"],
    "111": ["positive_likelihood_ratio", "negative_likelihood_ratio"],
    "112": ["discriminant_power"],
    "113": ["geometric_mean"],
    "115": ["balanced_error"],
    "200": ["absolute_error"],
    "201": ["absolute_error"],
    "202": ["squared_error"],
    "203": ["feature_share"],
    "300": ["pearson"],
    "301": ["spearman"],
    "302": ["kendall"],
}
NO_SCORES = {
    **dict.fromkeys(
        ("100", "101", "102", "103", "114"),
        "counts and lists of tracks are in confusion.csv and predictions.csv",
    ),
    **dict.fromkeys(
        ("400", "402", "403", "405", "406", "408", "416"),
        "the measures of events are skipped, as AMUSE's validators do",
    ),
}


class Method(NamedTuple):
    text: str
    id: int
    parameters: Sequence[str]

    def arguments(self, *defaults: str) -> list[str]:
        """The method's first parameters, one for each default, which fills in a missing one."""
        return [*self.parameters[: len(defaults)], *defaults[len(self.parameters) :]]


def method(text: str) -> Method:
    if not (match := re.fullmatch(METHOD, text.strip())):
        raise ValueError(f"'{text}' is not an id with parameters, such as 1[100]")
    parameters = re.findall(r"\|[^|]*\||[^_]+", match[2] or "")
    return Method(match[0], int(match[1]), [parameter.strip("|") for parameter in parameters])


def chain(text: str) -> list[Method]:
    if text in UNSET:
        return []
    if not re.fullmatch(rf"{METHOD}(?:-{METHOD})*", text):
        raise ValueError(f"'{text}' is not a chain of steps, such as 1-7[b]")
    return [method(match[0]) for match in re.finditer(METHOD, text)]


def processors(step: Method) -> list[Any] | None:
    """What a step of a processing chain becomes in `apply`; None if it has no place there."""
    match step.id:
        case 1:
            return ["fill_missing"]
        case 0 | 3 | 7:
            where = _choice(step, *step.arguments("b"), t="at", b="between")
            return [f"{where}_{PRUNERS[step.id]}"]
        case 4:
            every, factor = step.arguments("10", "1")
            scaled = {"factor": float(factor)} if every in EVENTS and float(factor) != 1 else {}
            return [{"name": "subsample", "every": EVENTS.get(every) or int(every), **scaled}]
        case 6:
            length, place = step.arguments("30000", "m")
            position = _choice(step, place, m="middle", b="start")
            return [{"name": "interval", "seconds": float(length) / 1000, "position": position}]
        case 8:
            *wanted, replace = _flags(step, step.arguments("true", "false", "false"))
            orders = list(compress((1, 2), wanted))
            delta = {"name": "delta", "orders": orders, "keep_original": not replace}
            return [delta] if orders else []
        case 10:
            return [{"name": "running_mean", "frames": int(*step.arguments("10"))}]
        case 11:
            if len(step.parameters) == len(NOTE_POINTS):  # Older versions had no mode.
                step = step._replace(parameters=["more", *step.parameters])
            mode, *wanted_points = step.arguments("more", "false", "true", "true", "true", "false")
            points = list(compress(NOTE_POINTS, _flags(step, wanted_points)))
            notes = _choice(step, mode, one="one", more="many")
            return [{"name": "attack_onset_release", "points": points, "notes": notes}]
    return None


def transform(step: Method) -> Any:
    """What a step that learns from data becomes in `prepare`; None for any other."""
    match step.id:
        case 2:
            return "zscore"
        case 5:
            return {"name": "pca", "share": float(*step.arguments("75")) / 100}
        case 9:
            return "minmax"
        case 12:
            return {"name": "discretise", "method": "quantiles", "bins": int(*step.arguments("4"))}
        case 13:
            return {
                "name": "discretise",
                "method": "equal_width",
                "bins": int(*step.arguments("10")),
            }
    return None


def summary(converter: Method, frames: float | None, remarks: Remarks) -> dict[str, Any]:
    """A converter as keys of a processing step. `frames` is how many a window holds."""
    match converter.id:
        case 0 | 1:
            wanted = _flags(converter, converter.arguments("true", "true"))
            if wanted[1]:
                remarks.notes.append("AMUSE's Std_dev is a variance, so the task asks for that")
            window = {"window": "notes"} if converter.id else {}
            return window | {"statistics": list(compress(("mean", "variance"), wanted))}
        case 2:
            wanted = _flags(converter, converter.arguments(*["true"] * 5))
            levels = list(compress((0, 0.25, 0.5, 0.75, 1), wanted))
            return {"statistics": [{"name": "quantiles", "levels": levels}]}
        case 5:
            scales = [float(scale) for scale in converter.parameters] or [1, 2, 4]
            return {"statistics": [{"name": "structural_complexity", "scales": scales}]}
        case 6 if frames:
            return {"statistics": [{"name": "raw_frames", "count": math.ceil(frames)}]}
        case 6:
            remarks.gaps.append("raw frames of whole tracks differ in number; ten are taken")
            return {"statistics": ["raw_frames"]}
    remarks.gaps.append(
        f"the converter {converter.text} has no counterpart; means and deviations stand in"
    )
    return {}


def classifier(algorithm: Method, remarks: Remarks) -> Any:
    match algorithm.id:
        case 0:
            if any(float(confidence) != 0.25 for confidence in algorithm.parameters[:1]):
                remarks.notes.append("AMUSE never passed J48 its confidence, so it stays at 0.25")
            return "c45"
        case 1:
            return {"name": "random_forest", "trees": int(*algorithm.arguments("100"))}
        case 3 | 6:
            name = "knn" if algorithm.id == 3 else "fuzzy_knn"
            return {"name": name, "neighbours": int(*algorithm.arguments("1"))}
        case 4:
            return "naive_bayes"
        case 5:
            kernel, gamma, *_, price = algorithm.arguments("dot", "1", "2", "1", "0", "0")
            cost = {"cost": float(price)} if float(price) > 0 else {}
            if kernel == "dot":
                return {"name": "linear_svm", **cost}
            if kernel == "radial":
                remarks.notes.append("the SVM's gamma now applies to z-scores")
                return {"name": "rbf_svm", "gamma": float(gamma), **cost}
            remarks.gaps.append(f"the SVM kernel '{kernel}' has no counterpart; rbf_svm stands in")
            return "rbf_svm"
        case 7:
            remarks.gaps.append("the Keras network (7) has no counterpart; mlp stands in")
            return "mlp"
        case 8:
            return {"name": "gradient_boosting", "rounds": int(*algorithm.arguments("20"))}
    remarks.gaps.append(
        f"the classifier {algorithm.text} has no counterpart; recommended stands in"
    )
    return "recommended"


def outlier_removal(algorithm: Method, remarks: Remarks) -> list[Any]:
    if algorithm.id not in OUTLIERS:
        remarks.gaps.append(f"the preprocessing {algorithm.text} has no counterpart")
        return []
    remarks.notes.append("outlier removal takes a share of each class, not AMUSE's parameters")
    return [{"name": "remove_outliers", "method": OUTLIERS[algorithm.id]}]


def measures(table: Table, remarks: Remarks) -> list[Any]:
    """The counterparts of a measure table's rows, over tracks and where it asks over windows."""
    flag = "CalculateForWindows" if "CalculateForWindows" in table else "CalculateForPartitions"
    specs: list[Any] = []
    unknown = []
    for id, title, by_window in zip(table["Id"], table.get("Name"), table.get(flag), strict=True):
        if id in NO_SCORES:
            remarks.notes.append(NO_SCORES[id])
        elif id not in MEASURES:
            unknown.append(f"{id} ({title})")
        for name in (name for name in MEASURES.get(id, ()) if name not in specs):
            specs.append(name)
            if by_window.lower() == "true":
                specs.append({"name": name, "level": "window"})
    if unknown:
        remarks.gaps.append(f"these measures have no counterpart: {abridge(unknown, 50)}")
    return specs


def _choice(owner: Method, text: str, /, **meanings: Any) -> Any:
    if text.lower() not in meanings:
        raise ValueError(f"'{text}' in {owner.text} should be {' or '.join(meanings)}")
    return meanings[text.lower()]


def _flags(owner: Method, texts: Sequence[str]) -> list[bool]:
    return [_choice(owner, flag, true=True, false=False) for flag in texts]
