"""A Ray cluster of a head and worker nodes that stays on 127.0.0.1 and calls nobody.

With its defaults Ray queries cloud metadata addresses, posts usage statistics and listens on the
outward address. The settings against that are read as it is imported, so the cluster is run by a
process of its own: this module, which obeys one line of JSON at a time until its input ends.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

NODE = {
    "node_ip_address": "127.0.0.1",
    "include_dashboard": False,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # looking for one would ask a metadata address
    "object_store_memory": 80 << 20,
}
# A dead node is noticed in about 3 s instead of 15.
HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 5000,
    "health_check_failure_threshold": 5,
}


class Node(NamedTuple):
    number: int
    scratch: Path  # its TMPDIR


class Loopback:
    def __init__(self, root: Path, host: "subprocess.Popen[str]", environment: dict[str, str]):
        self._root, self._host = root, host
        self.environment = environment  # what a driver must add to its own
        self.nodes: list[Node] = []
        self.address: str = self._ask("address")

    def add_node(self, cores: int = 1, **variables: str) -> Node:
        scratch = Path(tempfile.mkdtemp(prefix="node", dir=self._root))
        number = self._ask("add", cores, {"TMPDIR": str(scratch), **variables})
        self.nodes.append(Node(number, scratch))
        return self.nodes[-1]

    def kill_node(self, node: Node) -> None:
        self._ask("kill", node.number)
        self.nodes.remove(node)

    def _ask(self, *request: object) -> Any:
        assert self._host.stdin
        assert self._host.stdout
        print(json.dumps(request), file=self._host.stdin, flush=True)
        if not (line := self._host.stdout.readline()):
            raise RuntimeError(f"Ray stopped:\n{(self._root / 'log').read_text()[-3000:]}")
        return json.loads(line)


@contextmanager
def loopback_cluster(**variables: str) -> Iterator[Loopback]:
    """Only the head, which has no CPUs. Every node gets `variables` in its environment."""
    # Not in TMPDIR, which may be long: Ray's sockets go here, and their paths are limited.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as folder:
        root = Path(folder)
        (root / "ray_bootstrap_config.yaml").write_text("{}")  # or the head asks for its cloud
        environment = {
            "HOME": folder,
            "RAY_TMPDIR": folder,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",  # not a URL, so nothing can be sent
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, it keeps to 127.0.0.1
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with (
            (root / "log").open("w") as log,
            subprocess.Popen(
                [sys.executable, "-P", __file__],
                env=os.environ | environment | variables,
                cwd=root,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            ) as host,
        ):
            yield Loopback(root, host, environment)


def host_cluster() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever Ray prints goes to the log
    from ray.cluster_utils import Cluster

    cluster, nodes, inherited = Cluster(), [], dict(os.environ)
    try:
        cluster.add_node(**NODE, num_cpus=0, no_monitor=True, _system_config=HEALTH_CHECKS)
        for line in sys.stdin:
            answer = None
            match json.loads(line):
                case ["address"]:
                    answer = cluster.address
                case ["add", cores, variables]:
                    os.environ.update(variables)
                    answer = len(nodes)
                    nodes.append(cluster.add_node(**NODE, num_cpus=cores))
                    os.environ.clear()
                    os.environ.update(inherited)
                case ["kill", number]:
                    cluster.remove_node(nodes[number], allow_graceful=False)
            print(json.dumps(answer), file=answers, flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    if os.environ.get("RAY_USAGE_STATS_REPORT_URL") != "disabled":
        sys.exit("This is started by loopback_cluster(), which gives it its settings.")
    host_cluster()
