import pytest
import torch

from tests.embeddings.models import save_tiny

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny wav2vec 2.0 that no test changes."""
    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def folder(tmp_path):
    """The folder of one that a test may change."""
    save_tiny(tmp_path / "encoder")
    return tmp_path / "encoder"
