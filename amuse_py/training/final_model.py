"""Joins the fits on all tracks into a model, with its probes and a record of its training."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from amuse_py.cache.digests import digest
from amuse_py.cache.keys import fit_key_of
from amuse_py.data.dataset import Dataset
from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.fit_job import FitJob, RowSubset
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.screening import Screening
from amuse_py.models.answers import silent_class
from amuse_py.models.model import HASH_DIGITS, Model
from amuse_py.models.probe import foreign, probe_outputs, probe_recipe
from amuse_py.models.targets import Target, memberships_of
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Floats, Ints, State, abridge
from amuse_py.splits.groups import Groups
from amuse_py.training.model_spec import ModelSpec
from amuse_py.training.seen import training_fingerprints, training_marks


def request_model(
    work: Schedulers, spec: ModelSpec, groups: Groups, jobs: Sequence[FitJob[RowSubset]]
) -> Callable[[], Model]:
    """A function that gives the model once the jobs have run."""
    rows = np.unique(np.concatenate([job.train.track for job in jobs]))

    def model() -> Model:
        screening = spec.screening(work)
        fitted = with_output_probe(fitted_model(work, spec, screening, jobs), screening.batch.x)
        return with_provenance(
            fitted, work, spec.plan, rows, groups.of(spec.plan.dataset), spec.seed
        )

    return model


def fitted_model(
    work: Schedulers, spec: ModelSpec, screening: Screening, jobs: Sequence[FitJob[RowSubset]]
) -> Model:
    """The model of these finished fits on the vectors of `screening`, without its provenance."""
    fits, audible = [job.targets for job in jobs], screening.vectors.audible
    targets = [target for target in spec.targets if any(target in fit for fit in fits)]
    silent = {
        target: silent_class(
            target,
            memberships_of(spec.plan.dataset, target)[job.train.track],
            ~audible[job.train.items],
        )
        for job in jobs
        for target in job.targets
    }
    states = list(map(work.fits.state, jobs))
    model = Model(None, spec.columns, spec.estimator, targets, fits, states, screening.fit(jobs))
    return replace(model, silent_classes=[silent[target] for target in targets])


def with_output_probe(model: Model, x: Floats) -> Model:
    """The model with what a third party's estimator gives for blends of these rows."""
    if not foreign(model.estimator.parts()):
        return model
    return replace(model, probes={"estimator": probe_outputs(model.joined_outputs, x)})


def with_provenance(
    model: Model, work: Schedulers, plan: DatasetPlan, rows: Ints, groups: Ints, seed: int
) -> Model:
    """The model with its recipe, and with what it must know of these rows of its dataset."""
    dataset, recipe = plan.dataset, plan.recipe
    keys = [work.tracks.keys[number] for number in work.tracks.numbers(dataset)[rows].tolist()]
    chains = (
        ", ".join(degradation.name for chain in copy.chains for degradation in chain.degradations)
        for copy in plan.copy_specs
    )
    training = training_summary(dataset, model.targets, rows, groups, keys, seed)
    probes = {"recipe": _recipe_probe(work, recipe)} if recipe else {}
    return replace(
        model,
        recipe=recipe,
        seen=training_marks(work.tracks, dataset, model.targets, rows),
        fingerprints=training_fingerprints(work.tracks, dataset, rows),
        training=training | {"degradations": list(dict.fromkeys(chains))},
        probes=probes | model.probes,
    )


def _recipe_probe(work: Schedulers, recipe: Recipe) -> State:
    """The recipe's probe, which a worker computes, since it has the plugins loaded."""
    if (probe := work.store.get("fits", key := fit_key_of("probe", recipe.key))) is None:
        [(_, probe)] = work.fit_runner.map(_probe, [recipe], None, lambda _: "the model's probe")
        work.store.put("fits", key, probe)
    return probe


def _probe(recipes: Sequence[Recipe]) -> State:
    return probe_recipe(recipes[0])


def training_summary(
    dataset: Dataset, targets: Sequence[Target], rows: Ints, groups: Ints, content: Any, seed: int
) -> State:
    """What a model was trained on. No track or folder is named, since models are passed on."""
    labels = [memberships_of(dataset, target)[rows] for target in targets]
    table = dataset.metadata.sources
    sources = dict.fromkeys(table[row] for row in rows) if table else [dataset.metadata.source]
    return {
        "dataset": abridge(dict.fromkeys(Path(source).name for source in sources)),
        "tracks": len(rows),
        "group": dataset.group,
        "groups": len(np.unique(groups[rows])),
        "counts": [np.nansum(memberships, axis=0).round(2).tolist() for memberships in labels],
        "degradations": [],
        "seed": seed,
        "hash": digest(content, *labels)[:HASH_DIGITS],
    }
