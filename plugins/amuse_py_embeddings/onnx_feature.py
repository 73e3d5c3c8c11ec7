"""The feature `onnx`."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from amuse_py.plugin import AmuseError, Feature, Floats, FrameFeature, Frames, Parameters, Signal
from amuse_py_embeddings.checkpoints import RELATIVE_NAME, find_onnx, path_or_id
from amuse_py_embeddings.chunks import SHORTEST, joined, split

if TYPE_CHECKING:
    from amuse_py_embeddings.onnx_network import OnnxNetwork

LIBRARIES = ("huggingface_hub", "onnx", "onnxruntime")


class LogCompression(Parameters):
    """The compression log(offset + gain · x)."""

    base: Literal["e", 10]
    """The base of the logarithm."""
    gain: float = Field(1.0, gt=0)
    """The factor of x."""
    offset: float = Field(1e-10, gt=0)
    """What is added, so that silence has a finite value."""

    def apply(self, x: Floats) -> Floats:
        return (np.log if self.base == "e" else np.log10)(self.offset + self.gain * x)


class Onnx(FrameFeature):
    """The output of any ONNX network that takes samples, a spectrogram or another feature.

    It needs the extra `onnx`. A track is cut into chunks as long as the network takes. The last
    chunk ends with the track, and a shorter track is padded with zeros. Each chunk gives one
    frame, or several if the output has a time axis. Essentia's MusiCNN and Discogs-EffNet take:

        "input": {"name": "librosa.melspectrogram", "sr": 16000, "n_fft": 512,
                  "hop_length": 256, "n_mels": 96},
        "log": {"base": 10, "gain": 10000, "offset": 1}

    A classifier on top of an embedding takes another `onnx` as its `input`.
    """

    name = "onnx"
    loads = True

    revision: str | None = Field(None, pattern=RELATIVE_NAME)
    """A commit, branch or tag; for a file, its hash. Default: main, as cached."""
    model: Annotated[str, BeforeValidator(path_or_id)] = Field(min_length=1)
    """An ONNX file, or an id on the Hugging Face Hub."""
    file: str = Field("model.onnx", pattern=RELATIVE_NAME)
    """The network's file, if `model` is an id or a folder."""
    output: str | None = None
    """The name of an output, or of any tensor inside the graph. Default: the only output."""
    input: Feature | None = None
    """The frame feature that the network takes, such as a mel spectrogram. Default: samples."""
    sample_rate: int = Field(22050, ge=1000, le=384_000)
    """The rate in Hz that the network was trained at. It must be given unless `input` is."""
    log: LogCompression | None = None
    """A compression of the input, with the keys `base` (10 or "e"), `gain` and `offset`."""
    standardise: bool | tuple[float, Annotated[float, Field(gt=0)]] = False
    """After `log`, true brings each chunk to mean 0 and variance 1, and [mean, deviation]
    subtracts the one and divides by the other."""
    seconds: float = Field(30.0, ge=0.01, le=600)
    """The length of a chunk, if the network takes any length."""
    length: int | None = Field(None, ge=1, le=1 << 24)
    """The samples or frames that a chunk must have, if the graph does not state them."""
    time_last: bool | None = None
    """Whether the network takes (columns, time). Default: as the shape of its input shows."""
    time_axis: int | None = None
    """The output's time axis, counted from 0. Default: the axis that grows with the input."""

    @classmethod
    def unavailable(cls) -> str | None:
        if all(map(find_spec, LIBRARIES)):
            return None
        return """it needs ONNX Runtime. In amuse-py's folder, run `pip install ".[onnx]"`."""

    @model_validator(mode="after")
    def _resolve(self) -> Self:
        if self.input is None and "sample_rate" not in self.model_fields_set:
            raise ValueError("say what the network takes: samples at a sample_rate, or an input.")
        if self.input is None and self.log:
            raise ValueError("log compresses a spectrogram, so it needs an input.")
        if self.input and not isinstance(self.input, FrameFeature):
            raise ValueError(f"the input must have frames, and {self.input.name} has none.")
        if self.input and self.sample_rate != self.input.sample_rate:
            if "sample_rate" in self.model_fields_set:
                raise ValueError("give the rate inside the input, which has a grid of its own.")
            vars(self)["sample_rate"] = self.input.sample_rate
        try:
            # The instance is frozen, but nobody has seen it yet.
            _, vars(self)["revision"] = find_onnx(self.model, self.file, self.revision)
            self._network()
        except AmuseError as error:
            raise ValueError(str(error)) from None
        return self

    def on_grid(self, outer: Any) -> Self:
        return self  # The network has a grid of its own.

    def columns(self) -> Sequence[str]:
        return self.numbered(self._network().width)

    def extract(self, signal: Signal) -> Frames:
        if self.input is None:
            found = joined(self._outputs(signal.samples[:, None], signal.rate))
            return Frames(found.values, found.times / signal.rate)
        input_frames = self.input.of(signal)
        rate = 1 / float(np.median(np.diff(input_frames.times))) if len(input_frames) > 1 else 1.0
        found = joined(self._outputs(input_frames.values, rate))
        return Frames(
            found.values,
            np.interp(found.times, np.arange(len(input_frames)) + 0.5, input_frames.times),
        )

    def _outputs(self, values: Floats, rate: float) -> Iterator[Frames]:
        """Each chunk's frames, at positions in `values`, which has `rate` rows a second."""
        network = self._network()
        size = network.length or max(round(self.seconds * rate), network.shortest)
        chunks = split(len(values), size, int(SHORTEST * rate))
        inputs = [self._scaled(chunk.cut(values, network.shortest)) for chunk in chunks]
        for chunk, chunk_input, rows in zip(chunks, inputs, network.run(inputs), strict=True):
            yield Frames(*chunk.place(rows, len(chunk_input)))

    def _scaled(self, x: Floats) -> Floats:
        x = self.log.apply(x) if self.log else x
        if not self.standardise:
            return x
        mean, deviation = (
            (x.mean(), x.std() + 1e-7) if self.standardise is True else self.standardise
        )
        return (x - mean) / deviation

    def _network(self) -> "OnnxNetwork":
        from amuse_py_embeddings.onnx_network import network

        columns = len(self.input.columns()) if self.input else 1
        layout = columns, self.length, self.time_last, self.time_axis
        return network(self.model, self.file, self.revision, self.output, *layout)
