import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run several torch processes at once, and threads that outnumber the cores spin for minutes.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _never_the_users_home(tmp_path_factory):
    os.environ["IBT_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def ibt_home(tmp_path_factory, monkeypatch):
    """Each test has its own settings, journals and kept results."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("IBT_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data in ../shared")
    return SHARED
