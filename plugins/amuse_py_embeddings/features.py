"""The features `embedding` and `embedding_frames`."""

import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from amuse_py.plugin import (
    AmuseError,
    Feature,
    Floats,
    FrameFeature,
    Frames,
    Many,
    Signal,
    TrackFeature,
    existing,
)
from amuse_py_embeddings.checkpoints import find

if TYPE_CHECKING:
    from amuse_py_embeddings.encoder import Encoder

LIBRARIES = ("torch", "transformers")


def _folder_or_id(value: Any, info: ValidationInfo) -> Any:
    """A folder becomes absolute. Text that names none, and could be an id, stays as it is."""
    if not isinstance(value, str | Path) or not value:
        return value
    base = info.context.folder if info.context else Path()
    moved = base / Path(value).name
    if info.data.get("revision") and os.path.isabs(value) and not os.path.exists(value):
        # The folder may have travelled with the model file; the revision proves it the same.
        value = moved.name if moved.is_dir() else value
    try:
        folder = existing(value, base)
    except ValueError:
        if isinstance(value, Path) or os.path.isabs(value) or value.startswith((".", "~")):
            raise
        return value
    if not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name the model's folder.")
    return str(folder)


class Pretrained(Feature):
    """A feature that a pretrained encoder computes.

    Validation resolves `revision`, `layers` and `sample_rate`, so that cache keys and recipes
    name exactly one set of weights.
    """

    loads = True

    revision: str | None = Field(None, pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")
    """A commit, branch or tag; for a folder, the hash of its files. Default: main, as cached."""
    model: Annotated[str, BeforeValidator(_folder_or_id)] = Field(
        "openai/whisper-tiny", min_length=1
    )
    """An id on the Hugging Face Hub, or a folder in the format of the transformers library."""
    layers: Many[int] = ()
    """0 enters the first block, 1 leaves it, and -1 is the output. Default: all from 1."""
    seconds: float = Field(30.0, ge=1, le=120)
    """How much audio the encoder hears at once. Longer tracks are cut into such chunks."""
    batch: int | None = Field(None, ge=1, le=256)
    """How many chunks of a track are encoded together. Default: 1 on a CPU, 8 on a GPU."""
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
            raise ValueError(
                f"{self.model} hears at most {encoder.window / rate:g} s at once. Lower seconds."
            )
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
        units = range(1, self._encoder().width + 1)
        return [f"{self.name}_layer{layer}_{unit}" for layer in self.layers for unit in units]

    def _chunks(self, signal: Signal) -> Iterator[Frames]:
        return self._encoder().frames(signal.samples, self.layers, self.seconds, self.batch)


class Embedding(Pretrained, TrackFeature):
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


class EmbeddingFrames(Pretrained, FrameFeature):
    """The layers of a pretrained audio encoder, at the encoder's own frames.

    It needs the extra `embeddings`. The processing step's window and statistics pool the frames.
    """

    name = "embedding_frames"

    def columns(self) -> Sequence[str]:
        return self._units()

    def extract(self, signal: Signal) -> Frames:
        chunks = list(self._chunks(signal))
        return Frames(
            np.concatenate([chunk.values for chunk in chunks]),
            np.concatenate([chunk.times for chunk in chunks]),
        )
