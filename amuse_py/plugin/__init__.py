"""The public plugin API. A plugin imports this and nothing else of the framework."""

from amuse_py.plugin.audio import Audio, Floats, Ints, Mask, Signal, shared
from amuse_py.plugin.base import InputPath, Many, Parameters, Plugin, Scope
from amuse_py.plugin.compiled import kernel
from amuse_py.plugin.errors import AmuseError, InvalidInputError, abridge, suggest
from amuse_py.plugin.evaluation import (
    Measure,
    Oracle,
    Outcome,
    Paired,
    Pool,
    SignificanceTest,
    Split,
    StemMeasure,
    ValidationMethod,
    defined_mean,
)
from amuse_py.plugin.features import (
    EventFeature,
    Feature,
    FeatureOrSet,
    FeatureSet,
    FrameFeature,
    Frames,
    TrackFeature,
)
from amuse_py.plugin.learning import ORIGINAL, Classifier, Column, Rows, Transform
from amuse_py.plugin.optimization import Candidate, Optimizer, Proposals, Setting, Space
from amuse_py.plugin.paths import existing
from amuse_py.plugin.processing import Processor, Statistic, Timeline, Window
from amuse_py.plugin.registry import Registry, hookimpl
from amuse_py.plugin.state import (
    State,
    StateError,
    expect_floats,
    expect_indices,
    read_state,
    write_state,
)
from amuse_py.plugin.treatment import Degradation, Drawn, Host, Item, Listing, Separator, Source

__all__ = [
    "ORIGINAL",
    "AmuseError",
    "Audio",
    "Candidate",
    "Classifier",
    "Column",
    "Degradation",
    "Drawn",
    "EventFeature",
    "Feature",
    "FeatureOrSet",
    "FeatureSet",
    "Floats",
    "FrameFeature",
    "Frames",
    "Host",
    "InputPath",
    "Ints",
    "InvalidInputError",
    "Item",
    "Listing",
    "Many",
    "Mask",
    "Measure",
    "Optimizer",
    "Oracle",
    "Outcome",
    "Paired",
    "Parameters",
    "Plugin",
    "Pool",
    "Processor",
    "Proposals",
    "Registry",
    "Rows",
    "Scope",
    "Separator",
    "Setting",
    "Signal",
    "SignificanceTest",
    "Source",
    "Space",
    "Split",
    "State",
    "StateError",
    "Statistic",
    "StemMeasure",
    "Timeline",
    "TrackFeature",
    "Transform",
    "ValidationMethod",
    "Window",
    "abridge",
    "defined_mean",
    "existing",
    "expect_floats",
    "expect_indices",
    "hookimpl",
    "kernel",
    "read_state",
    "shared",
    "suggest",
    "write_state",
]
