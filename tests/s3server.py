"""A real S3 server for the tests: SeaweedFS, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pytest

TOOLS = Path(__file__).parent.parent / ".tools/seaweedfs/bin"
INSTALL = "micromamba create -y -p .tools/seaweedfs -c conda-forge seaweedfs"
KEY, SECRET, REGION, BUCKET = "test-key", "test-secret", "us-east-1", "streaming-tests"
PARTS = ("master", "volume", "filer", "s3")
PORTS = [f"{part}.port{kind}" for part in PARTS for kind in ("", ".grpc")]


class S3(NamedTuple):
    env: dict[str, str]  # also set in this process, and so in its children
    fs: Any  # a pyarrow.fs.S3FileSystem
    uri: str  # of a bucket that starts empty

    def folder(self):
        """A URI that no other test uses."""
        return f"{self.uri}/{uuid.uuid4().hex}"

    def put(self, uri, data):
        with self.fs.open_output_stream(uri.removeprefix("s3://"), compression=None) as sink:
            sink.write(data)

    def tree(self, uri):
        """All below a URI by relative path: a file's bytes, or None for a folder."""
        from pyarrow.fs import FileSelector

        path = uri.removeprefix("s3://")
        infos = self.fs.get_file_info(FileSelector(path, allow_not_found=True, recursive=True))
        return {
            info.path[len(path) + 1 :]: self.fs.open_input_file(info.path).read()
            if info.is_file
            else None
            for info in infos
        }


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("s3")) as server:
        yield server


@contextmanager
def serving(folder):
    weed = shutil.which("weed") or shutil.which("weed", path=TOOLS)
    if weed is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs SeaweedFS: {INSTALL}")
    ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_REGION": REGION,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        stack.callback(remove_sockets, ports)
        server = start(weed, folder, ports)
        stack.callback(server.wait)
        stack.callback(server.kill)
        for name, value in env.items():
            patch.setenv(name, value)
        yield S3(env, connect(server, env["AWS_ENDPOINT_URL"], folder), f"s3://{BUCKET}")


def free_ports(count):
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


def start(weed, folder, ports):
    user = {
        "name": "tests",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    options = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "master.telemetry": "false",
        "master.peers": "none",  # no wait for an election
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "volume.minFreeSpace": "100MiB",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "users.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("wb") as log:
        env = os.environ | {"TMPDIR": str(folder)}
        return subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)


def remove_sockets(ports):
    """SeaweedFS has no option that moves these."""
    for part in PARTS:
        Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(
            missing_ok=True
        )


def connect(server, endpoint, folder):
    """Wait until the server stores objects."""
    from pyarrow import fs

    file_system = fs.S3FileSystem(
        access_key=KEY,
        secret_key=SECRET,
        region=REGION,
        endpoint_override=endpoint,
        allow_bucket_creation=True,
        allow_delayed_open=True,
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
    )
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        try:
            file_system.create_dir(BUCKET)
            for _ in range(2):  # a new server takes one write, then stalls for 15 s
                with file_system.open_output_stream(f"{BUCKET}/ready") as sink:
                    sink.write(b"ready")
            file_system.delete_file(f"{BUCKET}/ready")
            return file_system
        except OSError:
            time.sleep(0.1)
    pytest.fail(f"SeaweedFS did not start:\n{(folder / 'log').read_text()[-2000:]}")
