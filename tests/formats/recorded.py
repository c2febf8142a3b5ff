"""The files that Hadoop itself wrote or read for the conformance cases."""

from pathlib import Path

from tests.conformance import runner

FILES = {
    f"{case.name}/{name}": runner.content_bytes(content)
    for case in runner.load_cases(Path(runner.__file__).parent / "cases")
    if case.expect["exit"] == 0
    for name, content in case.files.items()
    if not name.endswith("/")
}
