import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

PUBLIC = Path(os.environ.get("MINERFLOW_DATA", Path(__file__).parents[2] / "shared" / "data"))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public():
    """The folder of public tables, which are not part of the project."""
    if not PUBLIC.is_dir():
        pytest.skip("the public tables are absent: point MINERFLOW_DATA at their folder")
    return PUBLIC


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["MINERFLOW_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def no_idle_threads():
    """Test processes already fill the cores, and waiting BLAS threads would spin."""
    import numpy  # noqa: F401

    threadpool_limits(1, "blas")
