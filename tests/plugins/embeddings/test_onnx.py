"""The feature `onnx` in ONNX Runtime, on small graphs whose results are known."""

import csv
import shutil

import numpy as np
import onnx
import onnx.parser
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError

from amuse_py.plugin import Audio, Feature
from amuse_py.plugin.checks.contract import melody
from amuse_py.testing import check_plugin

RATE = 16_000
MEL = {"name": "librosa.melspectrogram", "sr": RATE}
MUSICNN = {
    "input": MEL | {"n_fft": 512, "hop_length": 256, "n_mels": 96},
    "log": {"base": 10, "gain": 10_000, "offset": 1},
}
VGGISH = {
    "input": MEL
    | {"n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 64, "fmin": 125, "fmax": 7500}
    | {"htk": True, "norm": None, "power": 1},
    "log": {"base": "e", "offset": 0.01},
}
TEMPOCNN = {
    "input": MEL
    | {"sr": 11_025, "n_fft": 1024, "hop_length": 512, "n_mels": 40, "fmin": 20, "fmax": 5000}
    | {"power": 1}
}
SAME = "y = Identity(x)"
BLOCKS = "y = AveragePool<kernel_shape=[160], strides=[160]>(x)"


def mean(axis):
    return f"y = ReduceMean<axes=[{axis}], keepdims=0>(x)"


def save(path, shape, body, outputs="y", weights=None, **options):
    declared = ", ".join(f"float[] {name}" for name in outputs.split())
    head = '<ir_version: 8, opset_import: ["" : 13]>'
    model = onnx.parser.parse_model(f"{head} g (float[{shape}] x) => ({declared}) {{ {body} }}")
    if weights is not None:
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(weights), "w"))
    onnx.save(model, path, **options)
    return str(path)


def ramp(seconds):
    """Each sample is its own time."""
    return Audio(np.arange(round(seconds * RATE)) / RATE, RATE)


@pytest.fixture
def make(registry, tmp_path):
    def make(shape=None, body=SAME, outputs="y", weights=None, **parameters):
        given = {} if "input" in parameters else {"sample_rate": RATE}
        if shape:
            given["model"] = save(tmp_path / "net.onnx", shape, body, outputs, weights)
        return registry.make(Feature, {"name": "onnx", **given, **parameters}, tmp_path)

    return make


@pytest.mark.parametrize(
    ("algorithm", "given", "frame", "tolerance"),
    [("MusiCNN", MUSICNN, 512, 0.003), ("VGGish", VGGISH, 400, 0.01),
     ("TempoCNN", TEMPOCNN, 1024, 0.003)],
)  # fmt: skip
def test_it_can_state_the_spectrograms_of_essentias_models(
    make, algorithm, given, frame, tolerance
):
    standard = pytest.importorskip("essentia.standard")
    rate, hop, bands = (given["input"][key] for key in ("sr", "hop_length", "n_mels"))
    audio, theirs = melody(2, rate), getattr(standard, f"TensorflowInput{algorithm}")()
    frames = standard.FrameGenerator(audio.samples[0].copy(), frameSize=frame, hopSize=hop)
    expected = np.array([theirs(samples) for samples in frames])[:40]
    found = make(f"B, T, {bands}", **given).of(audio).values[:40]
    assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [("B, 187, 96", 1), ("1, 187, 96", 1), ("4, 187, 96", 1), ("B, 96, 187", 2),
     ("B, 1, 187, 96", 2), ("B, 96, 187, 1", 2), ("187, 96", 0)],
)  # fmt: skip
def test_patches_are_laid_out_as_the_graph_says(make, shape, axis):
    audio = melody(14, RATE)
    mel = make("T, 96", **MUSICNN).of(audio).values
    starts = np.array([0, 187, 374, 561, len(mel) - 187])
    found = make(shape, mean(axis), **MUSICNN).of(audio)
    assert_allclose(found.values, [mel[start:][:187].mean(0) for start in starts], rtol=1e-4)
    assert_allclose(found.times, (starts + 93) * 256 / RATE)


@pytest.mark.parametrize(("shape", "axis"), [("T", 0), ("B, T", 1), ("1, 1, T", 2), ("3, T", 1)])
def test_samples_are_cut_into_chunks_and_the_last_ends_with_the_track(make, shape, axis):
    found = make(shape, mean(axis), seconds=2).of(ramp(4.5))
    assert_allclose(found.values[:, 0], [1, 3, 3.5], atol=1e-3)
    assert_allclose(found.times, [1, 3, 3.5])


@pytest.mark.parametrize("seconds", [0.5, 2, 4.5])
@pytest.mark.parametrize(("shape", "given"), [("B, 1, T", {}), ("B, 1, 32000", {"time_axis": 2})])
def test_an_output_over_time_has_each_moment_once_and_no_padding(make, shape, given, seconds):
    found = make(shape, BLOCKS, seconds=2, **given).of(ramp(seconds))
    assert_allclose(found.times, np.arange(0.005, seconds, 0.01))
    assert_allclose(found.values[:, 0], found.times, atol=1e-3)


def test_audio_is_brought_to_the_stated_rate(make):
    count = "s = Shape(x) y = Cast<to=1>(s)"
    assert make("T", count, sample_rate=8000).of(ramp(1)).values.tolist() == [[8000]]


def test_a_length_that_the_graph_does_not_state_can_be_given(make):
    graph = {"shape": "B, T", "body": "y = MatMul(x, w)", "weights": np.ones((100, 1)) / 100}
    with pytest.raises(ValidationError, match="give that as `length`"):
        make(**graph)
    found = make(**graph, length=100).of(ramp(1))
    assert_allclose(found.values[:, 0], found.times, atol=1e-4)
    assert found.times[-1] > 0.89


def test_standardising(make):
    audio = ramp(1)
    found = make("T", standardise=True).of(audio).values
    assert (found.mean(), found.std()) == pytest.approx((0, 1), abs=1e-4)
    assert_allclose(make("T", standardise=[1, 4]).of(audio).values.T, (audio.samples - 1) / 4)


def test_any_output_or_inner_tensor_can_be_chosen(make):
    graph = "B, T", "m = ReduceMean<axes=[1]>(x) y = Neg(m) z = Add(m, m)", "y z"
    for output, value in (("y", -0.5), ("z", 1), ("m", 0.5)):
        assert make(*graph, output=output).of(ramp(1)).values[0] == pytest.approx([value], 1e-3)
    with pytest.raises(ValidationError, match=r"the outputs y, z\. Choose one"):
        make(*graph)


@pytest.mark.parametrize("shape", ["B, 96", "1, 96", "96"])
def test_a_classifier_takes_the_rows_of_an_embedding(make, tmp_path, shape):
    model = save(tmp_path / "embedding.onnx", "B, 187, 96", mean(1))
    audio, weights = melody(40, RATE), np.random.default_rng(0).normal(size=(96, 3))
    embedding = make(model=model, **MUSICNN)
    found = make(shape, "y = MatMul(x, w)", weights=weights, input=embedding.spec()).of(audio)
    assert_allclose(found.values, embedding.of(audio).values @ weights, atol=1e-4)
    assert_allclose(found.times, embedding.of(audio).times)


def test_weights_in_a_second_file_are_read_and_count_in_the_revision(make, tmp_path):
    revisions, options = [], {"save_as_external_data": True, "size_threshold": 0}
    for factor in (2, 3):
        (tmp_path / "a.onnx.data").unlink(missing_ok=True)
        graph = tmp_path / "a.onnx", "T", "y = Mul(x, w)", "y", [factor]
        feature = make(model=save(*graph, location="a.onnx.data", **options))
        assert_allclose(feature.of(ramp(1)).values.T, factor * ramp(1).samples)
        revisions.append(feature.revision)
    with pytest.raises(ValidationError, match=f"revision {revisions[1]}, not {revisions[0]}"):
        make(model="a.onnx", revision=revisions[0])
    with pytest.raises(ValidationError, match=r"weights are in other\.bin"):
        make(model=save(*graph, location="other.bin", **options))


def test_a_network_on_the_hub_is_pinned_to_its_commit(make, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository, commit = tmp_path / "models--tests--net", "a" * 40
    for folder in ("refs", f"snapshots/{commit}/onnx"):
        (repository / folder).mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit)
    save(repository / "snapshots" / commit / "onnx" / "mean.onnx", "B, T", mean(1))
    feature = make(model="tests/net", file="onnx/mean.onnx")
    assert feature.revision == commit
    assert feature.of(ramp(1)).values[0] == pytest.approx([0.5], 1e-3)
    with pytest.raises(ValidationError, match=r"has no model\.onnx. Name the network in `file`"):
        make(model="tests/net")


def test_a_model_file_travels_with_its_network(run, cli, table, tmp_path):
    model = save(tmp_path / "net.onnx", "B, 187, 96", mean(1))
    run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": {"name": "onnx", "model": model, **MUSICNN}},
        {"id": "model", "type": "training", "target": "label"},
    )
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for path in (model, tmp_path / "out" / "model" / "model.amuse"):
        shutil.move(path, elsewhere)
    files = (table.parent / label / "0.wav" for label in ("high", "low"))
    printed = cli("classify", elsewhere / "model.amuse", *files, "--jobs", 1).stdout
    assert [row["predicted"] for row in csv.DictReader(printed.splitlines())] == ["high", "low"]


@pytest.mark.parametrize(
    ("shape", "parameters", "message"),
    [
        ("B, 187, 96", {}, "which samples do not fit. Say in `input`"),
        ("B, 187, 64", MUSICNN, "frames of 96 columns do not fit"),
        ("B, 96, 96", MUSICNN, "Set time_last"),
        ("B, 1000, 96", MUSICNN, "96000 columns. Say in time_axis"),
        ("B, T", {"time_axis": 2}, "has no axis 2"),
        ("B, T", {"output": "z"}, "computes no 'z'. Choose from: y"),
        ("B, T", {"input": None}, "say what the network takes"),
        ("B, T", {"input": "librosa.tempo"}, "must have frames"),
        ("B, T", {"log": {"base": 10}}, "needs an input"),
        ("B, T, 96", MUSICNN | {"sample_rate": 8000}, "give the rate inside the input"),
        (None, {"model": "nowhere.onnx"}, r"nowhere\.onnx does not exist"),
        (None, {"model": __file__}, "cannot be used: DecodeError"),
        (None, {"model": "a/b", "file": "../c.onnx"}, "file"),
    ],
)
def test_wrong_parameters(make, shape, parameters, message):
    with pytest.raises(ValidationError, match=message):
        make(shape, **parameters)


def test_time_last_decides_where_the_shape_does_not(make):
    audio = melody(1, RATE)
    expected = make("T, 96", mean(0), **MUSICNN).of(audio).values
    found = make("B, U, V", mean(2), time_last=True, **MUSICNN).of(audio).values
    assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("shape", "body", "given"), [("B, 1, T", BLOCKS, {}), ("B, 187, 96", mean(1), MUSICNN)]
)
def test_contract(make, registry, shape, body, given):
    check_plugin(make(shape, body, **given), registry=registry)
