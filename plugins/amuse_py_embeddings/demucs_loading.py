"""Finds and builds a Demucs model, trusting its files as little as possible."""

import json
import os
from pathlib import Path
from typing import Any

import yaml
from demucs.apply import BagOfModels
from demucs.hf import DEFAULT_NAMESPACE, hf_repo_name, load_safetensors_model
from safetensors import safe_open

from amuse_py.plugin import AmuseError
from amuse_py_embeddings.checkpoints import Checkpoint, find_files, first_line

DEFINITION, WEIGHTS = "*.yaml", "*.safetensors"
ARCHITECTURES = ("demucs.demucs.Demucs", "demucs.hdemucs.HDemucs", "demucs.htdemucs.HTDemucs")


def find(model: str, revision: str | None) -> Checkpoint:
    """The files of an absolute folder, an id on the Hub, or one of the library's names."""
    if not os.path.isabs(model) and "/" not in model:
        model = f"{DEFAULT_NAMESPACE}/{hf_repo_name(model)}"
    return find_files(model, revision, (DEFINITION, WEIGHTS), _lacking)


def load(checkpoint: Checkpoint) -> Any:
    """The library's bag of networks, on the CPU."""
    definition = _definition(checkpoint.folder)
    networks = [_network(checkpoint.folder / name) for name in _weight_files(definition)]
    return BagOfModels(networks, definition.get("weights"), definition.get("segment")).eval()


def _network(file: Path) -> Any:
    # The library would import and call whatever the metadata names.
    with safe_open(file, framework="pt") as opened:
        metadata = opened.metadata() or {}
    if (architecture := metadata.get("klass")) not in ARCHITECTURES:
        raise AmuseError(f"{file.name} names {architecture}, which is no network of Demucs.")
    json.loads(metadata.get("structure", "null"), object_hook=_refuse_classes)
    return load_safetensors_model(file)


def _refuse_classes(node: dict[str, Any]) -> dict[str, Any]:
    if "_class" in node or "__quantized" in dict(node.get("_dict", ())):
        raise AmuseError("its weights are quantised or hold objects. Use the original ones.")
    return node


def _lacking(folder: Path) -> str | None:
    if len(list(folder.glob(DEFINITION))) != 1:
        return "single YAML file that lists its networks, so it is no Demucs model."
    try:
        names = _weight_files(_definition(folder))
    except (yaml.YAMLError, LookupError, TypeError) as error:
        return f"list of `models` in its YAML file ({first_line(error)})."
    # Only these files count for the revision.
    present = {file.name for file in folder.glob(WEIGHTS)}
    if absent := [name for name in names if name not in present]:
        return f"{absent[0]}. Weights in other formats are never read, as pickles can run code."
    return None


def _definition(folder: Path) -> Any:
    return yaml.safe_load(next(folder.glob(DEFINITION)).read_bytes())


def _weight_files(definition: Any) -> list[str]:
    return [f"{signature}.safetensors" for signature in definition["models"]]
