"""The separator `demucs`."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from amuse_py.plugin import AmuseError, Audio, Separator, State
from amuse_py_embeddings.checkpoints import RELATIVE_NAME, path_or_id

if TYPE_CHECKING:
    from amuse_py_embeddings.demucs_networks import Ensemble


class Demucs(Separator):
    """Drums, bass, vocals and the rest by Demucs (Rouard, Massa and Défossez 2023).

    It needs the extra `demucs`. The sources of the default model are `drums`, `bass`, `other` and
    `vocals`, and `harmonic` is the input less the drums. The samples are those of the library with
    `shifts=0`. Audio at another rate than the model's is resampled by soxr, and so are its stems.
    Audio with other channels than the model's is separated as mono.
    """

    name = "demucs"

    revision: str | None = Field(None, pattern=RELATIVE_NAME)
    """A commit, branch or tag; for a folder, the hash of its files. Default: main, as cached."""
    model: Annotated[str, BeforeValidator(path_or_id)] = Field("htdemucs", min_length=1)
    """A name of the library, such as `htdemucs_ft` or `htdemucs_6s`, an id on the Hugging Face Hub,
    or a folder that holds one YAML file and the safetensors that it lists."""

    @classmethod
    def unavailable(cls) -> str | None:
        if find_spec("demucs"):
            return None
        return """it needs Demucs. In amuse-py's folder, run `pip install ".[demucs]"`."""

    @model_validator(mode="after")
    def _resolve(self) -> Self:
        """The revision is resolved, so that cache keys and recipes name one set of weights."""
        from amuse_py_embeddings.demucs_loading import find

        try:
            # The instance is frozen, but nobody has seen it yet.
            vars(self)["revision"] = find(self.model, self.revision).revision
            self._ensemble()
        except AmuseError as error:
            raise ValueError(str(error)) from None
        return self

    def sources(self, state: State | None) -> Sequence[str]:
        learned = self._ensemble().sources
        rests = [rest for rest, other in self.remainders.items() if other in learned]
        return list(dict.fromkeys([*learned, *rests]))

    def separate(
        self, audio: Audio, sources: Sequence[str], state: State | None, rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        ensemble = self._ensemble()
        rests = {name: self.remainders[name] for name in sources if name not in ensemble.sources}
        stems = ensemble.separate(audio, sorted({rests.get(name, name) for name in sources}))
        for rest, other in rests.items():
            stems[rest] = Audio(audio.samples - stems[other].samples, audio.rate)
        return {name: stems[name] for name in sources}

    def _ensemble(self) -> "Ensemble":
        from amuse_py_embeddings.demucs_networks import ensemble

        return ensemble(self.model, self.revision)
