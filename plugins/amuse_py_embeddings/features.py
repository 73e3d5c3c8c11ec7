"""The features `embedding` and `embedding_frames`."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from amuse_py.plugin import (
    AmuseError,
    Feature,
    Floats,
    FrameFeature,
    Frames,
    Many,
    Signal,
    TrackFeature,
)
from amuse_py_embeddings.checkpoints import RELATIVE_NAME, find, path_or_id
from amuse_py_embeddings.chunks import joined

if TYPE_CHECKING:
    from amuse_py_embeddings.encoder import Encoder

LIBRARIES = ("torch", "transformers")


class EncoderFeature(Feature):
    """A feature that a pretrained encoder computes.

    Validation resolves `revision`, `layers` and `sample_rate`, so that cache keys and recipes
    name exactly one set of weights.
    """

    loads = True

    revision: str | None = Field(None, pattern=RELATIVE_NAME)
    """A commit, branch or tag; for a folder, the hash of its files. Default: main, as cached."""
    model: Annotated[str, BeforeValidator(path_or_id)] = Field("openai/whisper-tiny", min_length=1)
    """An id on the Hugging Face Hub, or a folder in the format of the transformers library."""
    layers: Many[int] = ()
    """0 enters the first block, 1 leaves it, and -1 is the output. Default: all from 1.
    CLAP has two: 0 is its audio tower's output and 1 its audio embedding."""
    seconds: float = Field(30.0, ge=1, le=120)
    """The length of the chunks into which a track is cut. The default shrinks to the most that the
    model takes, which is about 10 s for CLAP and AST."""
    batch: int | None = Field(None, ge=1, le=256)
    """The most chunks that are encoded together. Default: 1 on a CPU; 16 on a GPU, where the
    tracks of all workers share a batch."""
    sample_rate: int = Field(16_000, ge=1000, le=384_000)
    """The rate in Hz that the model was trained at. It is read from the model."""

    @classmethod
    def unavailable(cls) -> str | None:
        if all(map(find_spec, LIBRARIES)):
            return None
        return (
            "it needs PyTorch and transformers. In amuse-py's folder, install them with "
            '`pip install ".[embeddings]"`.'
        )

    @model_validator(mode="after")
    def _resolve(self) -> Self:
        try:
            # The instance is frozen, but nobody has seen it yet.
            vars(self)["revision"] = find(self.model, self.revision).revision
            encoder = self._encoder()
        except AmuseError as error:
            raise ValueError(str(error)) from None
        rate, depth = encoder.rate, encoder.depth
        if "sample_rate" in self.model_fields_set and self.sample_rate != rate:
            raise ValueError(f"{self.model} takes {rate} Hz. Leave sample_rate out.")
        if encoder.window and round(self.seconds * rate) > encoder.window:
            longest = encoder.window / rate
            if "seconds" in self.model_fields_set:
                raise ValueError(
                    f"{self.model} takes at most {longest:g} s at once. Lower seconds."
                )
            vars(self)["seconds"] = longest
        if beyond := [layer for layer in self.layers if not -depth - 1 <= layer <= depth]:
            raise ValueError(f"{self.model} has no layer {beyond[0]}, only 0 to {depth}.")
        layers = sorted({layer % (depth + 1) for layer in self.layers}) or range(1, depth + 1)
        vars(self).update(layers=tuple(layers), sample_rate=rate)
        return self

    def on_grid(self, outer: Any) -> Self:
        return self  # The encoder has a grid of its own.

    def _encoder(self) -> "Encoder":
        from amuse_py_embeddings.encoder import encoder

        return encoder(self.model, self.revision)

    def _units(self) -> list[str]:
        widths = self._encoder().widths
        return [
            f"{self.name}_layer{layer}_{unit + 1}"
            for layer in self.layers
            for unit in range(widths[layer])
        ]

    def _chunks(self, signal: Signal) -> Iterator[Frames]:
        return self._encoder().frames(signal.samples, self.layers, self.seconds, self.batch)


class Embedding(EncoderFeature, TrackFeature):
    """The layers of a pretrained audio encoder, pooled over the track.

    It needs the extra `embeddings`. For windows and other statistics, use `embedding_frames`.
    """

    name = "embedding"

    pooling: Many[Literal["mean", "std", "max"]] = Field(("mean",), min_length=1)
    """What is taken of each unit over time."""

    def columns(self) -> Sequence[str]:
        units = self._units()
        return [f"{unit}_{pooling}" for pooling in self.pooling for unit in units]

    def extract(self, signal: Signal) -> Floats:
        # Pooled chunk by chunk, as an hour's frames take gigabytes.
        summaries = (
            (len(v), v.mean(0, np.float64), v.var(0, np.float64), v.max(0))
            for v in (chunk.values for chunk in self._chunks(signal))
        )
        counts, means, variances, maxima = map(np.array, zip(*summaries, strict=True))
        mean = np.average(means, 0, counts)
        variance = np.average(variances + (means - mean) ** 2, 0, counts)
        pooled = {"mean": mean, "std": np.sqrt(variance), "max": maxima.max(0)}
        return np.concatenate([pooled[pooling] for pooling in self.pooling])


class EmbeddingFrames(EncoderFeature, FrameFeature):
    """The layers of a pretrained audio encoder, at the encoder's own frames.

    It needs the extra `embeddings`. The processing step's window and statistics pool the frames.
    """

    name = "embedding_frames"

    def columns(self) -> Sequence[str]:
        return self._units()

    def extract(self, signal: Signal) -> Frames:
        return joined(self._chunks(signal))
