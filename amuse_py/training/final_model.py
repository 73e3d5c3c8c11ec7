"""Joins the fits on all tracks into a model, with its probes and a record of its training."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from amuse_py.cache.digests import digest
from amuse_py.cache.keys import fit_key_of
from amuse_py.jobs.fit_job import FitJob, RowSubset
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.models.model import HASH_DIGITS, Model
from amuse_py.models.probe import foreign, probe_outputs, probe_recipe
from amuse_py.models.targets import memberships_of
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import Ints, State, abridge
from amuse_py.splits.groups import Groups
from amuse_py.training.model_spec import ModelSpec
from amuse_py.training.seen import training_marks


def request_model(
    work: Schedulers, spec: ModelSpec, groups: Groups, jobs: Sequence[FitJob[RowSubset]]
) -> Callable[[], Model]:
    """The function gives the model once the jobs have run."""
    recipe, rows = spec.plan.recipe, np.unique(np.concatenate([job.train.track for job in jobs]))
    seen = training_marks(work.tracks, spec.plan.dataset, spec.targets, rows)
    probes = {"recipe": _recipe_probe(work, recipe)} if recipe else {}

    def model() -> Model:
        parts = recipe, spec.columns, spec.estimator, spec.targets, spec.targets_per_fit
        learned = list(map(work.fits.state, jobs)), spec.screening(work).fit(jobs), seen
        made = Model(*parts, *learned, _training(work, spec, groups, rows), probes)
        if not foreign(spec.estimator.parts()):
            return made
        outputs = probe_outputs(made.joined_outputs, spec.vectors(work).matrix())
        return replace(made, probes=probes | {"estimator": outputs})

    return model


def _recipe_probe(work: Schedulers, recipe: Recipe) -> State:
    """A worker computes it, since it has the plugins loaded."""
    if (probe := work.store.get("fits", key := fit_key_of("probe", recipe.key))) is None:
        [(_, probe)] = work.fit_runner.map(_probe, [recipe], None, lambda _: "the model's probe")
        work.store.put("fits", key, probe)
    return probe


def _probe(recipes: Sequence[Recipe]) -> State:
    return probe_recipe(recipes[0])


def _training(work: Schedulers, spec: ModelSpec, groups: Groups, rows: Ints) -> State:
    """It names no track and no folder, since models are passed on."""
    dataset = spec.plan.dataset
    labels = [memberships_of(dataset, target)[rows] for target in spec.targets]
    keys = [work.tracks.keys[number] for number in work.tracks.numbers(dataset)[rows].tolist()]
    chains = ([d for c in copy.chains for d in c.degradations] for copy in spec.plan.copy_specs)
    table = dataset.metadata.sources
    sources = dict.fromkeys(table[row] for row in rows) if table else [dataset.metadata.source]
    return {
        "dataset": abridge(dict.fromkeys(Path(source).name for source in sources)),
        "tracks": len(rows),
        "group": dataset.group,
        "groups": len(np.unique(groups.of(dataset)[rows])),
        "counts": [np.nansum(own, axis=0).round(2).tolist() for own in labels],
        "degradations": list(dict.fromkeys(", ".join(d.name for d in own) for own in chains)),
        "seed": spec.seed,
        "hash": digest(keys, *labels)[:HASH_DIGITS],
    }
