"""Writes the `model.amuse` of each variant of a step, and the `models.csv` that lists them."""

from collections.abc import Callable, Mapping
from typing import Any

from amuse_py.models.model import Model, file_hash
from amuse_py.plugin import Answer, AxisValues, PlannedStep
from amuse_py.results.classification.batch_summary import chance_remarks
from amuse_py.results.writer import ResultWriter, variant_folders
from amuse_py.training.model_spec import ModelSpec


def saved_models(step: PlannedStep[Any, ModelSpec]) -> dict[str, tuple[AxisValues, ModelSpec]]:
    """The models to write, by file. A transductive one exists only for the tracks it predicts."""
    return {
        f"{step.id}/{folder}model.amuse": (axes, spec)
        for (axes, params, spec), folder in zip(step.variants, variant_folders(step), strict=True)
        if (params.write or step.is_last or not axes) and not spec.transductive
    }


def write_models(
    writer: ResultWriter, step: str, models: Mapping[str, tuple[AxisValues, Callable[[], Model]]]
) -> list[Answer]:
    """Write the models, and give a warning for each that has learnt nothing."""
    warnings = []
    for name, (axes, fitted) in models.items():
        with writer.folder.open(name) as file:
            (model := fitted()).write(file)
        warnings += [Answer(text, labels=axes, warning=True) for text in chance_remarks(model)]
    hashes = {name: file_hash(writer.folder.path / name) for name in models}
    rows = [
        {**axes, "file": name.removeprefix(f"{step}/"), "model_hash": hashes[name]}
        for name, (axes, _) in models.items()
        if axes
    ]
    if rows:
        writer.write_rows(f"{step}/models.csv", rows)
    writer.summaries[step] |= {"models": list(models), "model_hashes": hashes}
    return warnings
