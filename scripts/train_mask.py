"""Trains the weights of `learned_mask`: `python -m scripts.train_mask SONGS`. Needs PyTorch."""

import argparse
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from amuse_py.plugin import Audio, Floats, State, write_state
from amuse_py_separation import bands, network
from amuse_py_separation.learned_mask import WEIGHTS
from scripts.material import effects
from scripts.material.songs import band, read_songs

GRID = bands.grid_at(effects.RATE)
FRAMES = 224
BATCH = 6
STEPS = 3600


def _curve(rng: Generator, sd_db: float, treble_db: float = 0) -> Floats:
    octaves = np.log2(np.arange(bands.BINS) + 1)
    decibels = np.interp(octaves, np.arange(10), rng.normal(0, sd_db, 10))
    decibels += np.interp(octaves, [rng.uniform(4.5, 7.5), 8.5], [0, treble_db])
    return (10 ** (decibels / 20)).astype(np.float32)


def example(songs: list[State], rng: Generator) -> tuple[Floats, Floats]:
    """The network's input, and each band's |X|², Re(X conj D) and |D|² for mixture X, drums D."""
    count, semitones = FRAMES + 2 * bands.LAG, rng.uniform(-2.5, 2.5)
    length = round(count * GRID.hop * 2 ** (semitones / 12))
    *others, kit = band(effects.pick(rng, songs), rng, length)
    rest = np.sum([part.samples for part in others], axis=0)
    if rng.random() < 0.6:
        hiss = np.cumsum(effects.noise(rng, length)) * 0.03 + effects.noise(rng, length) / 2
        rest += effects.unit_rms(hiss) * np.float32(rest.std() * effects.gain(rng, -65, -25))
    both = Audio(np.stack([effects.transposed(x, semitones) for x in (rest, kit.samples)]), 1)
    rest, drums = GRID.spectra(both, 0, count)[..., : bands.BINS]
    channel = _curve(rng, 2)
    if rng.random() < 0.12:  # A low sample rate or a poor codec.
        channel[rng.integers(170, bands.BINS) :] = 0
    # Dull drums under a bright band, so that treble alone does not mean drums.
    drums *= channel * _curve(rng, 3, min(rng.uniform(-16, 16), 0))
    mixture = drums + rest * (channel * _curve(rng, 3, max(rng.uniform(-14, 16), 0)))
    measured = bands.measure(mixture[None])
    mixture, drums = (spectra[bands.LAG : -bands.LAG] for spectra in (mixture, drums))
    products = [bands.banded((other * drums.conj()).real.copy()) for other in (mixture, drums)]
    energies = np.stack([measured[..., 0], *products])
    return bands.network_input(measured), energies / (energies[0].mean() + 1e-20)


def loss(logits: Tensor, energies: Tensor) -> Tensor:
    """The squared error in dB, plus the cross-entropy against the best mask.

    The second term makes quiet sounds such as cymbals count. It also keeps a gradient where the
    sigmoid saturates; without it, training settles on silence.
    """
    mixture, cross, drums = energies.unbind(1)
    logits = logits.float()
    mask = logits.sigmoid()
    error = (mask * mask * mixture - 2 * mask * cross + drums).mean((1, 2))
    best = (cross / (mixture + 1e-12)).clamp(0, 1)
    weight = mixture**0.15
    entropy = functional.binary_cross_entropy_with_logits(logits, best, weight / weight.mean())
    # The floor stops easy examples, and those without drums, from outweighing the hard ones.
    floor = 0.05 * drums.mean((1, 2)) + 1e-3
    return 10 * (error + floor).log10().mean() + 15 * entropy


class Weights(dict[str, dict[str, Tensor]]):
    def run(self, layer: network.Layer, cells: Tensor) -> Tensor:
        """`network.evaluate` in PyTorch. A layer's weights are drawn at its first use."""
        _, _, height, inputs = cells.shape
        if layer.name not in self:
            size = layer.frames * layer.bands * inputs
            scale = 1.4 if layer.name.startswith(("hear", "down")) else 0.4
            self[layer.name] = {
                "matrix": (torch.randn(size, layer.outputs) * scale / size**0.5).requires_grad_(),
                "bias": torch.zeros(height, layer.outputs, requires_grad=True),
            }
        matrix, bias = (part.to(cells.dtype) for part in self[layer.name].values())
        cells = cells.relu() if layer.rectifies else cells
        if layer.frames == layer.bands == 1:
            return cells @ matrix + bias
        kernel = matrix.reshape(layer.frames, layer.bands, inputs, -1).permute(3, 2, 0, 1)
        planes = functional.conv2d(
            cells.permute(0, 3, 1, 2),
            kernel.contiguous(memory_format=torch.channels_last),
            padding=(layer.frames // 2 * layer.dilation, layer.bands // 2),
            dilation=(layer.dilation, 1),
        )
        return planes.permute(0, 2, 3, 1) + bias

    def state(self) -> State:
        return {
            name: {key: part.detach().half().numpy() for key, part in parts.items()}
            for name, parts in self.items()
        }


def train(songs: list[State], steps: int, output: Path) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    weights = Weights()
    probe = example(songs, rng)[0]
    network.logits(torch.from_numpy(probe)[None], weights.run)
    weights["answer"]["bias"].data -= 2  # Most cells are not drums.
    inner = [parts["matrix"] for name, parts in weights.items() if name != "answer"]
    others = [weights["answer"]["matrix"], *(parts["bias"] for parts in weights.values())]
    optimisers = [
        torch.optim.Muon(inner, lr=3e-3, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, lr=3e-3, betas=(0.9, 0.98)),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / 150, 1, 1.4 * (1 - step / steps))
        )
        for optimiser in optimisers
    ]
    losses = []
    recent: deque[tuple[Floats, Floats]] = deque(maxlen=1500)
    for step in range(1, steps + 1):
        # Making an example costs nearly as much as learning from it, so each serves about twice.
        fresh = [example(songs, rng) for _ in range(BATCH // 2)]
        recent.extend(fresh)
        batch = zip(*fresh, *(effects.pick(rng, recent) for _ in fresh), strict=True)
        features, energies = (torch.from_numpy(np.stack(part)) for part in batch)
        value = loss(network.logits(features.bfloat16(), weights.run), energies)
        value.backward()
        torch.nn.utils.clip_grad_norm_(inner + others, 10)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        losses.append(value.item())
        if step % 100 == 0 or step == steps:
            print(f"step {step}: {np.mean(losses[-100:]):.2f}", flush=True)

    in_torch = network.logits(torch.from_numpy(probe)[None], weights.run)[0].detach().numpy()
    in_numpy = network.logits(probe, partial(network.evaluate, weights.state()))
    np.testing.assert_allclose(in_numpy, in_torch, atol=0.05, rtol=0.01)
    write_state(output, weights.state())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("songs", type=Path, help="the folder that scripts.material.songs wrote")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    train(read_songs(arguments.songs), arguments.steps, arguments.output)
