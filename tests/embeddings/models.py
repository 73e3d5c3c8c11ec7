"""The published models that the tests download, and tiny ones with random weights."""

import json

import torch
import transformers

WHISPER = "openai/whisper-tiny"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
RATE = 16_000
WIDTH = 16

# As many blocks as the convolutional front end has layers, so that the two can be confused.
SMALL = {
    "hidden_size": WIDTH,
    "num_hidden_layers": 7,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}
WAVEFORM = SMALL | {"conv_dim": [4] * 7, "num_conv_pos_embeddings": 16}


def save_tiny(folder, architecture="wav2vec2", seed=0, rate=RATE, **settings):
    if architecture == "wav2vec2-bert":
        sizes, extractor = SMALL, transformers.SeamlessM4TFeatureExtractor()
    else:
        sizes, extractor = WAVEFORM, transformers.Wav2Vec2FeatureExtractor(sampling_rate=rate)
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(architecture, **sizes | settings)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    extractor.save_pretrained(folder)
    return str(folder)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def hidden_states(model, samples):
    """Every layer, as the library's own documentation gets them."""
    extractor = transformers.AutoFeatureExtractor.from_pretrained(model)
    network = transformers.AutoModel.from_pretrained(model)
    network = network.encoder if model == WHISPER else network
    inputs = extractor(samples.copy(), sampling_rate=extractor.sampling_rate, return_tensors="pt")
    with torch.inference_mode():
        output = network(**inputs, output_hidden_states=True)
    return [state[0].numpy() for state in (*output.hidden_states[:-1], output.last_hidden_state)]
