"""Brings what earlier releases stored into the current format. Nothing else knows their forms."""

from amuse_py.plugin import State, StateError

FORMAT = 3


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
    return content
