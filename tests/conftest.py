import os

import pytest
from hypothesis import HealthCheck, Phase, settings

from tests.jobs import Folder

QUICK = {"deadline": None, "suppress_health_check": list(HealthCheck), "database": None}
settings.register_profile("quick", derandomize=True, max_examples=100, **QUICK)
settings.register_profile("unshrunk", settings.get_profile("quick"), phases=[Phase.generate])
settings.register_profile("thorough", max_examples=5000, **QUICK)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

pytest_plugins = ["tests.s3server"]


@pytest.fixture
def work(tmp_path):
    return Folder(tmp_path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The S3 server is slow to start, so its tests all go to one worker."""
    for item in items:
        if "s3" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("s3"))
