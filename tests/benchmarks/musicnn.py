"""The speed of musicnn beside ONNX Runtime on the plain graph."""

import resource
from functools import partial
from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

import amuse_py
from amuse_py.plugin import Audio
from amuse_py_pretrained.checkpoint import read_layers
from amuse_py_pretrained.features import MusicnnTags, Pretrained
from amuse_py_pretrained.network import HOP, PATCH_FRAMES, PATCH_SAMPLES, RATE, log_mel
from tests.benchmarks.timing import print_table, race
from tests.support import DATA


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


if __name__ == "__main__":
    with threadpool_limits(1):
        speed()
