import re

import numpy as np
import pytest
from pydantic import ValidationError

from amuse_py.plugin import AmuseError, Audio, Column, Feature, Rows, StateError, Transform
from amuse_py_features.synat import Synat
from tests.support import noise, silence, tone

RATE = 44_100
# The first bin, the bins in a group and the number of groups of MPEG-7's bands at 44,100 Hz.
FLATNESS_GROUPS = zip(
    (11, 13, 16, 19, 22, 26, 31, 37, 44, 52, 62, 74, 88, 105, 125, 148, 176, 210, 250, 297),
    [1] * 8 + [2] * 4 + [4] * 4 + [8] * 4,
    (4, 5, 6, 6, 8, 9, 11, 13, 8, 9, 11, 13, 7, 9, 10, 12, 7, 8, 10, 12),
    strict=True,
)


def synat(audio, **parameters):
    feature = Synat(**parameters)
    return dict(zip(feature.columns(), feature.of(audio).values[0].tolist(), strict=True))


def pick(values, names):
    return [values[name] for name in names.split()]


def by_definition(x):
    """Every value in double precision, written for plainness and found by name."""
    frames = np.array([x[start : start + 1323] for start in range(0, len(x) - 1322, 441)])
    window, hertz = np.hamming(1323), np.arange(1025) * RATE / 2048
    power = np.abs(np.fft.rfft(frames * window, 2048)) ** 2 / (2048 * np.sum(window**2))
    power[:, 1:-1] *= 2
    rms = np.sqrt(np.mean(frames**2, axis=1))
    values = {"TC": np.average((441 * np.arange(len(rms)) + 661.5) / RATE, weights=rms)}

    shares = power / power.sum(axis=1, keepdims=True)
    octaves = np.log2(np.where(hertz < 62.5, 31.25, hertz) / 1000)
    centre = shares @ octaves
    spread = np.sqrt(np.sum(shares * (octaves - centre[:, None]) ** 2, axis=1))
    for name, series in {"SC": shares @ hertz, "ASC": centre, "ASS": spread}.items():
        values |= {name: series.mean(), f"{name}_V": series.var()}

    edges, half = [-np.inf, *62.5 * 2 ** (np.arange(29) / 4)], hertz[1] / 2
    overlaps = [
        np.minimum(edges[b + 1], hertz + half) - np.maximum(edges[b], hertz - half)
        for b in range(29)
    ]
    decibels = 10 * np.log10(np.maximum(overlaps, 0) @ power.T / hertz[1])
    flatness = []
    for first, size, count in FLATNESS_GROUPS:
        z = power[::3, first : first + size * count].reshape(-1, count, size).sum(axis=2)
        flatness.append(np.exp(np.log(z).mean(axis=1)) / z.mean(axis=1))
    mel = 2595 * np.log10(1 + hertz / 700)
    points = np.linspace(0, 2595 * np.log10(1 + 8000 / 700), 42)
    bands = np.log([power @ np.interp(mel, points[j : j + 3], [0, 1, 0]) for j in range(40)])
    cosines = np.cos(np.pi * np.outer(np.arange(20), np.arange(40) + 0.5) / 40) * np.sqrt(2 / 40)
    cosines[0] /= np.sqrt(2)
    envelope = decibels / np.linalg.norm(decibels, axis=0)
    for name, rows in {"ASE": envelope, "SFM": flatness, "MFCC": cosines @ bands}.items():
        for number, series in enumerate(rows, 1):
            values |= {f"{name}{number}": series.mean(), f"{name}V{number}": series.var()}
        if name != "MFCC":
            values |= {f"{name}_M": np.mean(rows), f"{name}_MV": np.var(rows, axis=1).mean()}

    def summarise(whole, prefix, measure):
        parts = [x[j * len(x) // 10 : (j + 1) * len(x) // 10] for j in range(10)]
        values[whole], *each = [measure(y / np.sqrt(np.mean(y**2))) for y in [x, *parts]]
        values.update({f"{prefix}10FR_MEAN": np.mean(each), f"{prefix}10FR_VAR": np.var(each)})

    summarise("PEAK_RMS_TOT", "PEAK_RMS", lambda y: np.abs(y).max())
    summarise("ZCD", "ZCD_", lambda y: np.diff(y > 0).mean())
    for k in 1, 2, 3:
        summarise(f"THR_{k}RMS_TOT", f"THR_{k}RMS_", lambda y, k=k: np.mean(np.abs(y) > k))
        summarise(f"{k}RMS_TCD", f"{k}RMS_TCD_", lambda y, k=k: np.diff(y > k).mean())
    return values


def test_every_value_follows_its_definition():
    rise = np.linspace(0.1, 1, 2 * RATE + 7)
    rumble = np.convolve(noise(3, rate=RATE).samples[0], 0.9 ** np.arange(50))[: len(rise)]
    audio = Audio(rumble * rise**2 + 0.1 * np.sin(9000 * rise**2), RATE)
    assert synat(audio) == pytest.approx(by_definition(audio.samples[0].astype(float)), rel=1e-4)


def test_columns_are_in_the_published_order():
    columns = Synat().columns()
    landmarks = {
        1: "TC",
        4: "ASE1",
        33: "ASE_M",
        63: "ASE_MV",
        64: "ASC",
        68: "SFM1",
        109: "SFM_MV",
        130: "MFCCV1",
        150: "THR_1RMS_TOT",
        154: "THR_1RMS_10FR_VAR",
        160: "PEAK_RMS10FR_MEAN",
        162: "ZCD",
        163: "1RMS_TCD",
        166: "ZCD_10FR_MEAN",
        173: "3RMS_TCD_10FR_VAR",
    }
    assert len(columns) == len(set(columns)) == 173
    assert {place: columns[place - 1] for place in landmarks} == landmarks


def test_a_sine():
    values = synat(tone(1100, 30, rate=RATE), envelope="linear")
    assert pick(values, "TC SC") == pytest.approx([15, 1099.95], abs=0.01)
    assert pick(values, "ASE18 ASC PEAK_RMS_TOT") == pytest.approx([0.12496, 0.1372, 2**0.5], 5e-4)
    assert pick(values, "ASS SFM9 THR_1RMS_TOT") == pytest.approx([0.031, 0.005, 0.499], abs=6e-4)
    assert pick(values, "ZCD 1RMS_TCD") == pytest.approx([0.0499, 0.0499], abs=5e-5)
    assert pick(values, "THR_2RMS_TOT THR_3RMS_TOT 2RMS_TCD 3RMS_TCD") == [0, 0, 0, 0]


def test_gaussian_noise():
    values = synat(noise(30, rate=RATE))
    expected = {"SC": 11_030, "ASC": 3.02, "ASS": 1.42, "ZCD": 0.5}
    expected |= {"SFM1": 0.76, "SFM8": 0.63, "SFM9": 0.72, "SFM20": 0.87}
    expected |= {"THR_1RMS_TOT": 0.317, "THR_2RMS_TOT": 0.0456, "THR_3RMS_TOT": 0.0027}
    expected |= {"1RMS_TCD": 0.267, "2RMS_TCD": 0.0448, "3RMS_TCD": 0.0027}
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.025)


@pytest.mark.parametrize("seconds", [1, 1 / 22_050])
def test_silence(seconds):
    floors = {r"ASE(\d+|_M)": -(29**-0.5), r"SFM(\d+|_M)": 1, "MFCC1": np.log(1e-15) * 40**0.5}
    for name, value in synat(silence(seconds)).items():
        expected = sum(floor for names, floor in floors.items() if re.fullmatch(names, name))
        assert value == pytest.approx(expected, abs=1e-9, rel=1e-6), name


@pytest.mark.parametrize("length", [1, 9, 1322, 1323])
@pytest.mark.parametrize("sd", [1e-25, 1e-20, 0.1, 32_768])
def test_short_clips_at_any_level_are_finite(length, sd):
    assert np.isfinite(list(synat(noise(length / RATE, sd, rate=RATE)).values())).all()


def test_the_lower_rate_keeps_the_bands():
    audio = noise(15)
    full, half = synat(audio), synat(audio, sample_rate=22_050)
    names = "TC ASE1 ASE29 SFM8 SFM20 MFCC1 MFCC2"
    assert pick(half, names) == pytest.approx(pick(full, names), rel=0.02)


def test_subsets_of_one_stem(registry):
    everything, published = synat(noise()), synat(noise(), subset="vop59")
    assert len(published) == 59
    assert published.items() <= everything.items()
    listed = registry.make(Feature, {"name": "synat", "subset": ["ZCD", "TC"]})
    assert listed.of(noise()).values.tolist() == [pick(everything, "ZCD TC")]


@pytest.mark.parametrize(
    ("kind", "name", "subset", "message"),
    [
        (Feature, "synat", "vop60", "Did you mean 'vop59'"),
        (Feature, "synat", "od90", "spans two stems.*synat_subset"),
        (Transform, "synat_subset", "od9", "Did you mean 'od90'"),
        (Transform, "synat_subset", "drums.ASE_MW", "Did you mean 'ASE_M"),
    ],
)
def test_unknown_subsets_are_explained(registry, kind, name, subset, message):
    with pytest.raises(ValidationError, match=message):
        registry.make(kind, {"name": name, "subset": subset})


def select(registry, subset, *stems, names=None):
    prefix = "{}." if len(stems) > 1 else ""
    columns = tuple(
        Column(prefix.format(stem) + name, stem)
        for stem in stems
        for name in names or ["rms_mean", *Synat().columns()]
    )
    rows = Rows.of([range(len(columns))] * 2, ["a", "b"], columns=columns)
    transform = registry.make(Transform, {"name": "synat_subset", "subset": subset})
    state = transform.fit(rows, np.random.default_rng(0))
    kept = transform.columns(state, columns)
    assert tuple(columns[int(place)] for place in transform.apply(state, rows.x)[0]) == kept
    transform.check(state, len(columns))
    with pytest.raises(StateError):
        transform.check(state, 1)
    return [column.name for column in kept]


@pytest.mark.parametrize(
    ("subset", "count", "members"),
    [
        ("oh118", 118, {"original.SFMV6", "harmonic.SFMV6"}),
        ("od90", 90, {"original.SFMV6", "drums.SC_V"}),
        ("op61", 61, {"original.SFMV4", "piano.ASE_MV", "piano.1RMS_TCD_10FR_MEAN"}),
        ("ot60", 60, {"original.SFMV4", "trumpet.MFCC1"}),
        ("os60", 60, {"original.SFMV4", "saxophone.MFCC2"}),
        (["TC", "drums.ZCD"], 7, {"piano.TC", "drums.ZCD"}),
    ],
)
def test_subsets_of_two_stems(registry, subset, count, members):
    kept = select(
        registry, subset, "original", "harmonic", "drums", "piano", "trumpet", "saxophone"
    )
    assert len(kept) == count
    assert members <= set(kept)


def test_vop59_applies_to_every_stem(registry):
    assert select(registry, "vop59", "drums") == Synat(subset="vop59").columns()
    assert len(select(registry, "vop59", "original", "harmonic")) == 118


def test_missing_columns_are_named(registry):
    with pytest.raises(AmuseError, match=r"drums\.SC_V.*stems here are: original, piano"):
        select(registry, "od90", "original", "piano")
    with pytest.raises(AmuseError, match="add synat to the features"):
        select(registry, "vop59", "original", names=["rms_mean"])
