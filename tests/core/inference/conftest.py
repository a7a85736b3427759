import pytest

from ibt_core.inference import Model, load_model
from ibt_core.synthetic import make_shape
from tests.core.nn.reference import small_model


@pytest.fixture(scope="package")
def model():
    return load_model(device="cpu", precision="float32")


@pytest.fixture(scope="package")
def chair():
    return make_shape("chair", 2, 2700)


@pytest.fixture
def small():
    """Random weights and 96 points a pass: quick, for what does not depend on training."""
    return Model(*small_model(), device="cpu", precision="float32")
