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


def save_ast(folder):
    """A classifier, as the published checkpoints are."""
    torch.manual_seed(0)
    config = transformers.ASTConfig(**SMALL | {"num_hidden_layers": 2})
    network = transformers.ASTForAudioClassification(config)
    torch.nn.init.normal_(network.base_model.embeddings.position_embeddings)
    network.save_pretrained(folder)
    transformers.ASTFeatureExtractor().save_pretrained(folder)
    return str(folder)


def save_clap(folder, fused):
    """Both towers, as the published checkpoints have."""
    torch.manual_seed(0)
    audio = {"patch_embeds_hidden_size": 8, "hidden_size": 64, "enable_fusion": fused}
    audio |= {"depths": [1] * 4, "num_attention_heads": [2] * 4}
    text = SMALL | {"num_hidden_layers": 1, "vocab_size": 10}
    config = transformers.ClapConfig(audio_config=audio, text_config=text, projection_dim=WIDTH)
    transformers.ClapModel(config).save_pretrained(folder)
    truncation = "fusion" if fused else "rand_trunc"
    transformers.ClapFeatureExtractor(truncation=truncation).save_pretrained(folder)
    return str(folder)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | changes))


def hidden_states(model, samples):
    """Every layer, as the library's own documentation gets them."""
    extractor = transformers.AutoFeatureExtractor.from_pretrained(model)
    network = transformers.AutoModel.from_pretrained(model)
    network = network.encoder if model == WHISPER else network
    inputs = extractor(samples.copy(), sampling_rate=extractor.sampling_rate, return_tensors="pt")
    with torch.inference_mode():
        output = network(**inputs, output_hidden_states=True)
    return [state[0].numpy() for state in (*output.hidden_states[:-1], output.last_hidden_state)]
