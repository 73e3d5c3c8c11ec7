"""Runs a pretrained encoder of the transformers library over audio of any length."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from amuse_py.plugin import AmuseError, Floats, Frames
from amuse_py_embeddings import gpu
from amuse_py_embeddings.checkpoints import find, first_line
from amuse_py_embeddings.chunks import SHORTEST, split
from amuse_py_embeddings.loading import load

GPU_BATCH = 16


class _DeepEnough(Exception):  # noqa: N818 (It is no error.)
    """Ends a pass once the deepest wanted layer is known."""


class Encoder:
    """Layer k is the input of block k, counted from 0; layer `depth` is the network's output."""

    def __init__(self, source: tuple[str, str], extractor: Any, network: Any) -> None:
        self.source, self.extractor, self.network = source, extractor, network
        self.rate: int = extractor.sampling_rate
        self.blocks = self._blocks()
        self.depth = len(self.blocks)
        self.window = self._window()
        """The samples to which the preprocessor pads or cuts its input, if it does."""
        self.widths = self._widths()
        """The width of each layer."""

    def frames(
        self, samples: Floats, layers: Sequence[int], seconds: float, batch: int | None
    ) -> Iterator[Frames]:
        """The frames of each chunk, with the layers side by side; none for padding or overlap."""
        devices, shortest = gpu.accelerators(), round(SHORTEST * self.rate)
        batch = batch or (GPU_BATCH if devices else 1)
        job = gpu.DeviceCall(_encode_on, (*self.source, tuple(layers)), batch)
        chunks = split(len(samples), round(seconds * self.rate), shortest)
        for first in range(0, len(chunks), batch):
            some = chunks[first : first + batch]
            audio = np.stack([chunk.cut(samples, shortest) for chunk in some])
            inputs = self._prepared(audio)
            states = gpu.run(devices, job, inputs) if devices else self.encode(inputs, layers)
            # A single frame stands for the audio, whatever padding follows it.
            span = self.window if self.window and states.shape[1] > 1 else audio.shape[1]
            for chunk, rows in zip(some, states, strict=True):
                values, centres = chunk.place(rows, span)
                if len(values):  # A rest may be shorter than a slow encoder's frame.
                    yield Frames(values, centres / self.rate)

    def encode(self, inputs: gpu.Inputs, layers: Sequence[int]) -> Floats:
        """The layers side by side, in the shape (chunks, frames, columns)."""
        states = {}

        def keep(layer: int, _: Any, args: Any, kwargs: Any) -> None:
            states[layer] = (args[0] if args else kwargs["hidden_states"]).clone()
            if layer == max(layers):
                raise _DeepEnough

        tensors = {name: torch.tensor(x, device=self.network.device) for name, x in inputs.items()}
        with ExitStack() as stack, torch.inference_mode(), suppress(_DeepEnough):
            for layer in set(layers) - {self.depth}:
                block, hook = self.blocks[layer], partial(keep, layer)
                stack.enter_context(block.register_forward_pre_hook(hook, with_kwargs=True))
            states[self.depth] = self._output(self.network(**tensors, return_dict=True))
        frames = [self._as_frames(states[layer]) for layer in layers]
        count = len(tensors[self.extractor.model_input_names[0]])
        if any(state.ndim != 3 or len(state) != count for state in frames):
            raise AmuseError("its layers do not hold one vector for each frame.")
        return torch.cat(frames, dim=2).cpu().numpy()

    def _output(self, result: Any) -> torch.Tensor:
        return result.last_hidden_state

    def _as_frames(self, state: torch.Tensor) -> torch.Tensor:
        return state

    def _prepared(self, audio: Floats) -> gpu.Inputs:
        """Each chunk is prepared alone, as CLAP's preprocessor treats a random one differently."""
        each = [self.extractor(x, sampling_rate=self.rate, return_tensors="pt") for x in audio]
        tensors = {name: torch.cat([one[name] for one in each]) for name in each[0]}
        return {n: (x.float() if x.is_floating_point() else x).numpy() for n, x in tensors.items()}

    def _blocks(self) -> Any:
        lists = (m for m in self.network.modules() if isinstance(m, torch.nn.ModuleList))
        depth = self.network.config.num_hidden_layers
        if not (stacks := [blocks for blocks in lists if len(blocks) == depth]):
            raise AmuseError("it is not built as one stack of layers.")
        # A convolutional front end may happen to have as many layers.
        return max(stacks, key=lambda blocks: sum(p.numel() for p in blocks.parameters()))

    def _widths(self) -> list[int]:
        first = self.encode(self._prepared(np.zeros((1, self.rate), np.float32)), [0])
        return [first.shape[2]] * (self.depth + 1)

    def _window(self) -> int | None:
        inputs = (self._prepared(np.zeros((1, n * self.rate), np.float32)) for n in (1, 2))
        short, long = (batch[self.extractor.model_input_names[0]].shape for batch in inputs)
        if short != long:
            return None
        if not hasattr(self.extractor, "n_samples"):
            raise AmuseError("it cuts audio to a length that it does not state, so part is lost.")
        return self.extractor.n_samples


class SpectrogramTransformer(Encoder):
    """AST (Gong, Chung and Glass 2021). A frame is the mean of the patches at one time."""

    def _as_frames(self, state: torch.Tensor) -> torch.Tensor:
        bands, times = self.network.embeddings.get_shape(self.network.config)
        return state[:, -bands * times :].unflatten(1, (bands, times)).mean(1)

    def _window(self) -> int:
        return self.extractor.max_length * self.rate // 100  # Its spectra are 10 ms apart.


class Clap(Encoder):
    """CLAP's audio tower (Wu et al. 2023), which gives one frame for each chunk.

    Its stages differ in their frames, so only the projection at its end counts as a block.
    """

    def _output(self, result: Any) -> torch.Tensor:
        return torch.nn.functional.normalize(result.audio_embeds, dim=1)

    def _as_frames(self, state: torch.Tensor) -> torch.Tensor:
        return state[:, None]

    def _blocks(self) -> Any:
        return [self.network.audio_projection]

    def _widths(self) -> list[int]:
        return [self.network.config.hidden_size, self.network.config.projection_dim]

    def _window(self) -> int:
        return self.extractor.nb_max_samples


ARCHITECTURES = {"audio-spectrogram-transformer": SpectrogramTransformer, "clap_audio_model": Clap}


@cache
def encoder(model: str, revision: str) -> Encoder:
    """The encoder of a resolved revision, loaded once in each process."""
    checkpoint = find(model, revision)
    try:
        extractor, network = load(checkpoint)
        kind = ARCHITECTURES.get(network.config.model_type, Encoder)
        return kind((model, revision), extractor, network)
    except Exception as error:  # Each architecture fails in its own way.
        reason = error if isinstance(error, AmuseError) else f"{first_line(error)}."
        raise AmuseError(f"{model} cannot be used as an audio encoder: {reason}") from error


def _encode_on(
    device: str, inputs: gpu.Inputs, model: str, revision: str, layers: Sequence[int]
) -> Floats:
    return _copy_on(device, model, revision).encode(inputs, layers)


@cache
def _copy_on(device: str, model: str, revision: str) -> Encoder:
    moved = copy.deepcopy(encoder(model, revision))
    moved.network.to(device)
    return moved
