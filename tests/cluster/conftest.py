import os
from importlib.util import find_spec

import pytest

from benchmarks.loopback import loopback_cluster
from tests.cluster.rig import Rig


@pytest.fixture(scope="session")
def loopback():
    if not find_spec("ray"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs pip install '.[ray]'")
    with loopback_cluster() as cluster:
        yield cluster


@pytest.fixture
def rig(loopback, work):
    """A head and two nodes of one core. Afterwards no machine may have any scratch file left."""
    while len(loopback.nodes) < 2:
        loopback.add_node()
    yield (rig := Rig(loopback, work))
    rig.wait_until_clean()
