"""Builds a checkpoint's network with transformers, trusting the files as little as possible."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

from amuse_py.plugin import AmuseError, abridge
from amuse_py_embeddings.checkpoints import TRUST, WEIGHTS, Checkpoint

CLAP = ("clap", "clap_audio_model")
TRAINING_ONLY = "masked_spec_embed"
"""Published checkpoints often leave this weight out."""


def load(checkpoint: Checkpoint) -> tuple[Any, Any]:
    """The preprocessor, and the encoder in float32 on the CPU."""
    with _quiet():
        trust = {"trust_remote_code": checkpoint.trusted}
        try:
            # A configuration can name kernels on the Hub, which are remote code too.
            config = transformers.AutoConfig.from_pretrained(
                checkpoint.folder, attn_implementation=None, experts_implementation=None, **trust
            )
            if getattr(config, "quantization_config", None):
                raise AmuseError("its weights are quantised. Use the original ones.")
            if config.model_type in CLAP:
                # The text tower has four times as many weights, and is never needed.
                kind = transformers.ClapAudioModelWithProjection
                config = getattr(config, "audio_config", config)
            else:
                with torch.device("meta"):
                    kind = type(transformers.AutoModel.from_config(copy.deepcopy(config), **trust))
            extractor = transformers.AutoFeatureExtractor.from_pretrained(
                checkpoint.folder, **trust
            )
        except ValueError as error:
            if "trust_remote_code" not in str(error):
                raise
            raise AmuseError(
                f"it brings its own code, which is not run. If you trust what is in "
                f"{checkpoint.folder}, set {TRUST}={checkpoint.revision} in the environment."
            ) from None
        return extractor, _filled(kind, config, checkpoint)


def _filled(kind: Any, config: Any, checkpoint: Checkpoint) -> Any:
    # Given the folder, the library would follow its files to pickles and to other repositories.
    files = checkpoint.files(*WEIGHTS)
    weights = {name: w for file in files for name, w in load_file(file).items()}
    model, report = kind.from_pretrained(
        None,
        config=config,
        state_dict=weights,
        dtype=torch.float32,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # Mismatched weights are named below.
    )
    encoder = model.get_encoder() if config.is_encoder_decoder else model
    prefix = next(name for name, module in model.named_modules() if module is encoder)
    # The library fills such gaps with random numbers.
    gaps = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    if gaps := {n for n in gaps if n.startswith(prefix) and not n.endswith(TRAINING_ONLY)}:
        raise AmuseError(f"weights are missing or have another shape: {abridge(sorted(gaps), 3)}.")
    # The copy no longer maps the files, which may be overwritten during a run.
    return copy.deepcopy(encoder).eval()


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep every worker from printing a progress bar and a list of the unused weights."""
    log = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()
