import pytest
import torch

from ibt_core.synthetic import write_shapes


@pytest.fixture(autouse=True)
def _one_thread():
    """Tensors this small are slower on several threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def plants(tmp_path):
    """Six labelled plants to train on and two to test on."""
    return write_shapes(tmp_path / "data", ["plant"], {"train": 6, "test": 2}, points=300) / "plant"


@pytest.fixture
def furniture(tmp_path):
    """One folder per class, with no part labels."""
    return write_shapes(tmp_path / "furniture", ["chair", "lamp", "mug"], {"": 5}, points=200, labelled=False)


@pytest.fixture
def tiny():
    """Choices that make a step take milliseconds."""
    return {"points": 32, "k": 4, "batch_size": 4, "epochs": 1, "device": "cpu", "precision": "float32"}
