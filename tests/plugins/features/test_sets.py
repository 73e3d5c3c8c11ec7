import gc
import re
import weakref

import numpy as np
import pytest

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Audio, EventFeature, FeatureOrSet, FeatureSet, Signal, TrackFeature
from tests.support import ROOT, noise, reference, tone


def width(features, copies):
    """Columns when a value per frame or event counts `copies` times."""
    single = [f for f in features if isinstance(f, TrackFeature)]
    rates = [f for f in features if isinstance(f, EventFeature) and not f.columns()]
    once = sum(len(feature.columns()) for feature in single)
    return once + len(rates) + copies * (sum(len(f.columns()) for f in features) - once)


@pytest.mark.parametrize(
    ("name", "copies", "least"),
    [
        ("mfcc", 2, 26),
        ("timbre", 2, 256),
        ("harmony", 2, 304),
        ("rhythm", 2, 1),
        ("all", 2, 736),
        ("timbre_erb", 3, 474),
        ("all_instruments", 3, 615),
    ],
)
def test_sizes_reach_the_papers_and_are_as_documented(registry, name, copies, least):
    named = registry.make(FeatureOrSet, name)
    size = width(named.expanded(), copies)
    assert size >= least
    manual = (ROOT / "docs" / "guides" / "features.md").read_text("utf-8")
    assert f"| `{name}` | {size} |" in manual
    if isinstance(named, FeatureSet):
        assert re.search(rf"\b{size}\s+columns", named.__doc__)


@pytest.mark.parametrize("name", ["all", "all_instruments"])
def test_no_column_is_constant_or_a_copy(registry, name):
    paths = sorted(reference("genres", "audio").glob("*/*_001.ogg"))
    signals = [Signal(decode(path).audio.cut(0, 12), 22050, 2048, 512) for path in paths]
    # Real clips may lack the rarer chords, so here are some, each of its own length.
    types = (0, 4, 8), (0, 3, 6), (0, 3, 6, 9), (0, 4, 7, 9), (0, 4, 7), (0, 3, 7)
    chords = [
        sum(
            tone(262 * 2 ** ((root + step) / 12), 0.8 + 0.11 * root, 0.1).samples
            for step in (-24, *steps)
        )
        for root, steps in enumerate(types * 2)
    ]
    for some in chords, chords[:8], chords[3:]:
        signals.append(Signal(Audio(np.hstack(some), 22050), 22050, 2048, 512))
    features = registry.make(FeatureOrSet, name).expanded()
    names = [column for feature in features for column in feature.columns()]
    means = np.array([np.hstack([f.of(s).values.mean(axis=0) for f in features]) for s in signals])
    assert len(set(names)) == len(names)
    assert "duration" not in names
    assert [name for name, span in zip(names, np.ptp(means, 0), strict=True) if not span] == []
    scaled = np.round((means - means.mean(axis=0)) / means.std(axis=0), 4)
    assert sorted(set(names) - {names[i] for i in np.unique(scaled, True, axis=1)[1]}) == []


@pytest.mark.parametrize("name", ["recommended", "all", "all_instruments", "synat"])
def test_a_track_is_freed_without_a_search_for_cycles(registry, name):
    """Workers search rarely, so a cycle would keep the spectra of many tracks."""
    signal = Signal(noise(2), 22050, 2048, 512)
    for feature in registry.make(FeatureOrSet, name).expanded():
        feature.of(signal)
    samples = weakref.ref(signal.samples)
    gc.disable()
    try:
        del signal
        assert samples() is None
    finally:
        gc.enable()
