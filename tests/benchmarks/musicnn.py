"""musicnn: its `speed` beside ONNX Runtime on the plain graph, or its `accuracy`."""

import resource
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

import amuse_py
from amuse_py.parallel.executor import InProcess
from amuse_py.plugin import Audio
from amuse_py_pretrained.checkpoint import read_layers
from amuse_py_pretrained.features import MusicnnTags, Pretrained
from amuse_py_pretrained.network import HOP, PATCH_FRAMES, PATCH_SAMPLES, RATE, log_mel
from tests.benchmarks.timing import print_table, race
from tests.support import DATA, read_rows

DRAWS = 20


def plain_graph(model):
    """The network as its makers describe it, from log-mel patches to tags, in ONNX Runtime."""
    import onnx
    import onnxruntime
    from onnx import helper

    layers, norms = read_layers(model)
    nodes, tensors, names = [], [], map(str, count())

    def named(value):
        if isinstance(value, str):
            return value
        # Denormal weights would slow the peer down on some processors.
        value = np.where(np.abs(value) < 1e-15, 0, value).astype(np.float32)
        tensors.append(onnx.numpy_helper.from_array(value, next(names)))
        return tensors[-1].name

    def node(operator, *inputs, **attributes):
        nodes.append(helper.make_node(operator, [*map(named, inputs)], [next(names)], **attributes))
        return nodes[-1].output[0]

    def norm(x, number):
        scale, shift = norms[number]
        return node("BatchNormalization", x, scale, shift, 0 * scale, 1 + 0 * scale, epsilon=0.0)

    def convolution(x, number):
        kernel, bias = layers[number]
        pads = [(len(kernel) - 1) // 2, 0, len(kernel) // 2, 0]
        kernel = kernel.transpose(2, 0, 1)[:, None] if number < 5 else kernel.T[..., None]
        return norm(node("Relu", node("Conv", x, kernel, bias, pads=pads)), number + 1)

    x = norm("mel", 0)
    outputs = [node("ReduceMax", convolution(x, number), axes=[3]) for number in range(5)]
    outputs = [node("Concat", *outputs, axis=1)]
    outputs.append(convolution(outputs[0], 5))
    for number in (6, 7):
        outputs.append(node("Add", convolution(outputs[-1], number), outputs[-1]))
    x = node("Concat", *outputs, axis=1)
    x = node("Concat", node("ReduceMax", x, axes=[2]), node("ReduceMean", x, axes=[2]), axis=3)
    x = node("Relu", node("Gemm", norm(node("Flatten", x), 9), *layers[8]))
    tags = node("Sigmoid", node("Gemm", norm(x, 10), *layers[9]))
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("mel", ["n", 1, PATCH_FRAMES, 96]), (tags, ["n", 50]))
    ]
    graph = helper.make_graph(nodes, model, *ends, tensors)
    built = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(built.SerializeToString(), options)
    return lambda mels: session.run(None, {"mel": mels})[0]


def speed():
    files = sorted((DATA / "genres" / "audio" / "rock").iterdir())[:8]
    clips = [Audio(*amuse_py.read_audio(file)) for file in files]
    clip, (embedding,) = clips[0].resampled(RATE), Pretrained().expanded()
    rows = []
    for number in (1, 8):
        joined = Audio(np.hstack([each.samples for each in clips[:number]]), clips[0].rate)
        stereo = Audio(joined.resampled(44100).samples.repeat(2, axis=0), 44100)
        # A new `Audio` each time, as one remembers its mix.
        times = race(ours=lambda stereo=stereo: embedding.of(Audio(stereo.samples, 44100)))
        rows.append((f"{stereo.seconds:.0f} s", times["ours"]))
    print_table(["`pretrained`, from stereo samples at 44,100 Hz", "CPU ms"], rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"\nPeak memory, with several copies of those samples: {peak} MB\n")

    padded, rows = np.pad(clip.samples[0], HOP), []
    starts = range(0, len(padded) - PATCH_SAMPLES + 1, PATCH_FRAMES * HOP)
    mels = np.array([[log_mel(padded[start : start + PATCH_SAMPLES])] for start in starts])
    for model in ("msd", "mtt"):
        peer, tags = plain_graph(model), MusicnnTags(model=model)
        (embedding,) = Pretrained(model=model).expanded()
        np.testing.assert_allclose(peer(mels), tags.of(clip).values, atol=1e-4)
        times = race(
            3,
            batched=partial(peer, mels),
            singly=lambda peer=peer: [peer(mel[None]) for mel in mels],
            tags=partial(tags.of, clip),
            pretrained=partial(embedding.of, clip),
        )
        best = min(times["batched"], times["singly"])
        rows.append((model, "ONNX Runtime, from 10 ready mel patches", best, 1.0))
        for key, title in (("tags", "`musicnn_tags`, 10"), ("pretrained", "`pretrained`, 19")):
            rows.append((model, f"{title} patches from samples", times[key], best / times[key]))
    print_table(["Model", "30 s at 16,000 Hz", "CPU ms", "Times as fast"], rows)


def validate(table, features, training, validation, test=None):
    """The predictions of the default learner. Vectors are kept in the usual cache."""
    steps = [
        {"type": "dataset", "id": "test", "table": test or table},
        {"type": "dataset", "table": table, "group": "artist_id"},
        {"type": "extraction", "features": features},
        {"type": "training", **training},
        {"type": "validation", **validation},
    ]
    with tempfile.TemporaryDirectory() as folder:
        task = {"steps": steps if test else steps[1:]}
        results = amuse_py.run(task, output=folder, executor=InProcess(), quiet=True)
        return results["validation/predictions"].to_pylist()


def percent_right(rows):
    return 100 * np.mean([row["predicted"] == row["truth"] for row in rows])


def few_examples(labels, draw):
    """Five tracks a genre from four folds, tested on the fifth."""
    rows, rng, fold = read_rows(labels), np.random.default_rng(draw), str(1 + draw % 5)
    parts = {"train": [], "test": [row for row in rows if row["fold"] == fold]}
    for genre in sorted({row["genre"] for row in rows}):
        others = [row for row in rows if row["genre"] == genre and row["fold"] != fold]
        parts["train"] += list(rng.choice(others, 5, replace=False))
    with tempfile.TemporaryDirectory() as folder:
        train, test = files = [Path(folder, f"{name}.csv") for name in parts]
        for file, part in zip(files, parts.values(), strict=True):
            lines = (f"{labels.parent / r['path']},{r['genre']},{r['artist_id']}" for r in part)
            file.write_text("\n".join(["path,genre,artist_id", *lines]))
        holdout = {"method": "holdout", "test": "test"}
        return validate(train, "pretrained", {"target": "genre"}, holdout, test)


def accuracy():
    labels, emotions = (DATA / "genres" / f"{name}.csv" for name in ("labels", "emotions"))
    folds = {"method": {"folds": "fold"}}
    every = percent_right(validate(labels, "pretrained", {"target": "genre"}, folds))
    few = np.mean([percent_right(few_examples(labels, draw)) for draw in range(DRAWS)])
    results = [("Genres, %", f"{every:.2f}"), ("From five tracks a genre, %", f"{few:.2f}")]
    names = list(read_rows(emotions)[0])[3:]
    for features in (["pretrained"], ["pretrained", "recommended"]):
        rows = validate(emotions, features, {"target": names, "target_type": "number"}, folds)
        truth, predicted = (
            np.array([[row[key] for row in rows if row["class"] == name] for name in names]).T
            for key in ("truth", "predicted")
        )
        title = f"Emotions from {' and '.join(features)}, mean R²"
        results.append((title, f"{r2_score(truth, predicted):.3f}"))
    print_table(["By the `fold` column", "Score"], results)


if __name__ == "__main__":
    with threadpool_limits(1):
        accuracy() if sys.argv[1:] == ["accuracy"] else speed()
