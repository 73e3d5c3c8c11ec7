"""What embeddings cost: .venv-embeddings/bin/python -m tests.benchmarks.embeddings"""

import copy
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from amuse_py.audio.decoding import decode
from amuse_py.plugin import FeatureOrSet, Registry, Signal
from amuse_py_embeddings.encoder import encoder
from amuse_py_embeddings.features import Embedding
from tests.benchmarks.timing import print_table, race
from tests.embeddings.models import WAV2VEC2, WHISPER
from tests.support import reference


def costs(audio):
    recommended = Registry.installed().make(FeatureOrSet, "recommended").expanded()

    def extract(features):
        signal = Signal(audio, audio.rate, 1, 1)
        return [feature.of(signal) for feature in features]

    rivals = {"recommended": recommended}
    for model, depths in ((WHISPER, (4, 2, 1)), (WAV2VEC2, (12, 4))):
        for depth in depths:
            rivals[f"{model}, to layer {depth}"] = [Embedding(model=model, layers=depth)]
    times = race(2, **{name: partial(extract, features) for name, features in rivals.items()})
    print_table(["Feature", "CPU ms for 30 s"], times.items())


def unpadded(audio):
    """Whisper on just the clip, with its table of positions cut to fit."""
    feature, rows = Embedding(model=WHISPER, layers=-1), []
    loaded = encoder(WHISPER, feature.revision)
    for seconds in (2, 10, 20):
        clip, count = audio.cut(0, seconds).mono().resampled(loaded.rate), 50 * seconds
        network = copy.deepcopy(loaded.network)
        network.config.max_source_positions = count
        positions = network.embed_positions.weight[:count]
        network.embed_positions = torch.nn.Embedding.from_pretrained(positions)

        @torch.inference_mode()
        def cut(network=network, clip=clip):
            given = loaded.extractor(
                clip.samples[0], sampling_rate=clip.rate, padding=False, return_tensors="pt"
            )
            return network(**given).last_hidden_state[0].mean(0).numpy()

        times = race(2, padded=partial(feature.of, clip), cut=cut)
        padded = feature.of(clip).values[0]
        change = float(np.linalg.norm(cut() - padded) / np.linalg.norm(padded))
        rows.append([seconds, times["padded"], times["cut"], 100 * change])
    print_table(["Seconds", "Padded, CPU ms", "Unpadded, CPU ms", "Change of the mean, %"], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    music = decode(reference("genres", "audio", "classical", "classical_001.ogg")).audio
    with threadpool_limits(1):
        costs(music)
        unpadded(music)
