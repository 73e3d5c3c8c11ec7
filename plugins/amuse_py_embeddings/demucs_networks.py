"""Runs the networks of a Demucs model over audio of any length."""

import copy
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from demucs.apply import TensorChunk

from amuse_py.plugin import AmuseError, Audio, Floats
from amuse_py_embeddings import gpu
from amuse_py_embeddings.checkpoints import first_line
from amuse_py_embeddings.demucs_loading import find, load

OVERLAP = 0.25
"""The share of a chunk that the next one repeats, as in the library."""
GPU_BATCH = 4


class Ensemble:
    """The networks of a model, whose weighted mean gives each source.

    The library's `apply_model` holds every source several times over, and would take a GPU in each
    worker. This class cuts and joins the same chunks, but keeps only the wanted stems.
    """

    def __init__(self, source: tuple[str, str], bag: Any) -> None:
        self.source, self.networks = source, bag.models
        self.sources: list[str] = list(bag.sources)
        self.rate: int = bag.samplerate
        self.channels: int = bag.audio_channels
        self.shares = np.divide(bag.weights, np.sum(bag.weights, axis=0), dtype=np.float32)
        """The part that each network has in each source, shape (networks, sources)."""

    def separate(self, audio: Audio, sources: Sequence[str]) -> dict[str, Audio]:
        mixture = (audio if audio.channels == self.channels else audio.mono()).resampled(self.rate)
        stems = self._stems(mixture.samples, list(map(self.sources.index, sources)))
        separated = {}
        for source, stem in zip(sources, stems, strict=True):
            samples = Audio(stem, self.rate).resampled(audio.rate).samples[:, : audio.length]
            separated[source] = Audio(np.broadcast_to(samples, audio.samples.shape), audio.rate)
        return separated

    def _stems(self, mixture: Floats, wanted: list[int]) -> Floats:
        """The wanted sources at the model's rate, shape (sources, channels, length)."""
        mono = mixture.mean(axis=0)
        mean, deviation = mono.mean(), mono.std()
        del mono
        standardised = mixture - mean
        standardised /= deviation + 1e-8
        stems = np.zeros((len(wanted), *mixture.shape), np.float32)
        for number, shares in enumerate(self.shares[:, wanted]):
            if not shares.any():  # A fine-tuned model has a network for each source.
                continue
            for start, outputs in self._faded_chunks(number, standardised):
                part = outputs[wanted] * shares[:, None, None]
                if len(mixture) != self.channels:
                    part = part.mean(axis=1, keepdims=True)
                stems[..., start : start + part.shape[-1]] += part
        stems *= deviation
        stems += mean
        return stems

    def _faded_chunks(self, number: int, mixture: Floats) -> Iterator[tuple[int, Floats]]:
        """Where each chunk starts, and its sources, weighted so that all sum to the stems."""
        network, length = self.networks[number], mixture.shape[1]
        size = int(self.rate * network.segment)
        starts = range(0, length, int((1 - OVERLAP) * size))
        triangle = np.minimum(np.arange(1, size + 1), np.arange(size, 0, -1)).astype(np.float32)
        total = np.zeros(length, np.float32)
        for start in starts:
            total[start : start + size] += triangle[: length - start]
        samples = torch.from_numpy(mixture).expand(1, self.channels, length)
        for start in starts:
            chunk = TensorChunk(samples, start, size)
            # Some architectures take only certain lengths, and get the music around the chunk.
            padded = chunk.padded(getattr(network, "valid_length", int)(chunk.length))
            outputs = self._outputs(number, padded.numpy())[0]
            margin = (outputs.shape[-1] - chunk.length) // 2
            outputs = outputs[..., margin : margin + chunk.length]
            yield start, outputs * (triangle[: chunk.length] / total[start : start + size])

    def _outputs(self, number: int, chunks: Floats) -> Floats:
        if devices := gpu.accelerators():
            job = gpu.DeviceCall(_outputs_on, (*self.source, number), GPU_BATCH)
            return gpu.run(devices, job, {"chunks": chunks})
        return _forward(self.networks[number], torch.from_numpy(chunks))


@cache
def ensemble(model: str, revision: str) -> Ensemble:
    """The ensemble of a resolved revision, loaded once in each process."""
    checkpoint = find(model, revision)
    try:
        return Ensemble((model, revision), load(checkpoint))
    except Exception as error:  # Each damaged file fails in its own way.
        reason = error if isinstance(error, AmuseError) else f"{first_line(error)}."
        raise AmuseError(f"{model} cannot be used as a Demucs model: {reason}") from error


def _forward(network: Any, chunks: torch.Tensor) -> Floats:
    with torch.inference_mode():
        return network(chunks).cpu().numpy()


def _outputs_on(device: str, inputs: gpu.Inputs, model: str, revision: str, number: int) -> Floats:
    network = _copy_on(device, model, revision, number)
    return _forward(network, torch.tensor(inputs["chunks"], device=device))


@cache
def _copy_on(device: str, model: str, revision: str, number: int) -> Any:
    return copy.deepcopy(ensemble(model, revision).networks[number]).to(device)
