"""Runs a pretrained encoder over audio of any length."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from amuse_py.plugin import AmuseError, Floats, Frames
from amuse_py_embeddings.checkpoints import find, first_line
from amuse_py_embeddings.loading import load

SHORTEST = 0.1
"""Seconds. Shorter audio is padded with silence, and a shorter rest is not worth another chunk."""
GPU_BATCH = 8


class _DeepEnough(Exception):  # noqa: N818 (It is no error.)
    """Ends a pass once the deepest wanted layer is known."""


class Encoder:
    """Layer k is the input of block k, counted from 0; layer `depth` is the network's output."""

    def __init__(self, extractor: Any, network: Any) -> None:
        self.extractor, self.network = extractor, network
        self.rate: int = extractor.sampling_rate
        self.depth: int = network.config.num_hidden_layers
        self.blocks = self._blocks()
        self.window = self._window()
        """The samples to which the preprocessor pads or cuts its input, if it does."""
        (first,) = self._states(np.zeros((1, self.rate), np.float32), [0])
        self.width: int = first.shape[2]

    def frames(
        self, samples: Floats, layers: Sequence[int], seconds: float, batch: int | None
    ) -> Iterator[Frames]:
        """The frames of each chunk, with the layers side by side; none for padding or overlap."""
        device = torch.accelerator.current_accelerator(check_available=True)
        self.network.to(device or "cpu")
        batch = batch or (GPU_BATCH if device else 1)
        length, shortest = len(samples), round(SHORTEST * self.rate)
        samples = np.pad(samples, (0, shortest - length)) if length < shortest else samples
        size = min(round(seconds * self.rate), len(samples))
        heard = min(size, length)
        # The last chunk ends with the track, so that all chunks are full and equally long.
        news = range(0, max(len(samples) - shortest, 1), size)
        chunks = [(min(new, len(samples) - size), new) for new in news]
        for first in range(0, len(chunks), batch):
            some = chunks[first : first + batch]
            audio = np.stack([samples[start : start + size] for start, _ in some])
            states = torch.cat(self._states(audio, layers), dim=2).cpu().numpy()
            step = (self.window or size) / states.shape[1]
            for (start, new), values in zip(some, states, strict=True):
                kept = np.arange(round((new - start) / step), math.ceil(heard / step - 1e-6))
                centres = start + np.minimum((kept + 0.5) * step, heard)
                if len(kept):  # A rest may be shorter than a slow encoder's frame.
                    yield Frames(values[kept], centres / self.rate)

    def _states(self, audio: Floats, layers: Sequence[int]) -> list[torch.Tensor]:
        """Each layer in the shape (chunks, frames, width)."""
        states = {}

        def keep(layer: int, _: Any, args: Any, kwargs: Any) -> None:
            states[layer] = (args[0] if args else kwargs["hidden_states"]).clone()
            if layer == max(layers):
                raise _DeepEnough

        inputs = self._prepared(audio).to(self.network.device)
        with ExitStack() as stack, torch.inference_mode(), suppress(_DeepEnough):
            for layer in set(layers) - {self.depth}:
                block, hook = self.blocks[layer], partial(keep, layer)
                stack.enter_context(block.register_forward_pre_hook(hook, with_kwargs=True))
            states[self.depth] = self.network(**inputs, return_dict=True).last_hidden_state
        if any(state.ndim != 3 or len(state) != len(audio) for state in states.values()):
            raise AmuseError("its layers do not hold one vector for each frame.")
        return [states[layer] for layer in layers]

    def _prepared(self, audio: Floats) -> Any:
        return self.extractor(list(audio), sampling_rate=self.rate, return_tensors="pt")

    def _blocks(self) -> Any:
        lists = (m for m in self.network.modules() if isinstance(m, torch.nn.ModuleList))
        if not (stacks := [blocks for blocks in lists if len(blocks) == self.depth]):
            raise AmuseError("it is not built as one stack of layers.")
        # A convolutional front end may happen to have as many layers.
        return max(stacks, key=lambda blocks: sum(p.numel() for p in blocks.parameters()))

    def _window(self) -> int | None:
        inputs = (self._prepared(np.zeros((1, n * self.rate), np.float32)) for n in (1, 2))
        short, long = (given[self.extractor.model_input_names[0]].shape for given in inputs)
        if short != long:
            return None
        if not hasattr(self.extractor, "n_samples"):
            raise AmuseError(
                "it cuts audio to a length that it does not state, so part would go unheard."
            )
        return self.extractor.n_samples


@cache
def encoder(model: str, revision: str) -> Encoder:
    """The encoder of a resolved revision, loaded once in each process."""
    checkpoint = find(model, revision)
    try:
        return Encoder(*load(checkpoint))
    except Exception as error:  # Each architecture fails in its own way.
        reason = error if isinstance(error, AmuseError) else f"{first_line(error)}."
        raise AmuseError(f"{model} cannot be used as an audio encoder: {reason}") from error
