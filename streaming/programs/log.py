"""What an attempt's programs say on stderr: counters, status, and a log that goes to a file."""

import re
from collections import Counter
from pathlib import Path

from streaming.job.counters import Counters
from streaming.job.errors import ProgramError, naming
from streaming.job.limits import MAX_COUNTERS

_TAIL_BYTES = 4096
_TAIL_LINES = 10
# A longer line is passed on in pieces, so that stderr never grows our memory.
_MAX_LINE_BYTES = 1 << 16
_COUNTER = re.compile(rb"([^,]*),([^,]*),([-+]?[0-9]{1,19})")


class ProgramLog:
    """Written by one thread at a time. `status` may be read by any."""

    def __init__(self, path: Path, reporter_prefix: bytes) -> None:
        self.path = path  # it exists only if something was logged
        self.counters: Counters = Counter()
        self.status = ""
        self.cpu_seconds = 0.0
        self._prefix = reporter_prefix
        self._unfinished = self._tail = b""

    def start_program(self) -> None:
        self._tail = b""

    def write(self, data: bytes) -> None:
        data = self._unfinished + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        if len(data) - end > _MAX_LINE_BYTES:
            end = len(data)
        self._unfinished = data[end:]
        self._take(data[:end])

    def end_program(self) -> None:
        if self._unfinished:
            self.write(b"\n")

    def count(self, group: str, name: str, amount: int) -> None:
        self.counters[group, name] += amount
        if len(self.counters) > MAX_COUNTERS:
            raise ProgramError(f"named more than {MAX_COUNTERS:,} counters, which is the limit")

    def tail(self) -> str:
        """The last lines of the latest program."""
        lines = self._tail.rstrip().splitlines()[-_TAIL_LINES:]
        return "\n".join(line[:300].decode(errors="backslashreplace") for line in lines)

    def _take(self, text: bytes) -> None:
        if self._prefix in text:
            lines = text.splitlines()
            # Programs that count do so for each record, with the same few lines.
            obeyed = {line for line, times in Counter(lines).items() if self._obey(line, times)}
            self._set_status(text)
            text = b"".join([line + b"\n" for line in lines if line not in obeyed])
        if text:
            self._tail = (self._tail + text[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            with naming(self.path), open(self.path, "ab") as file:
                file.write(text)

    def _obey(self, line: bytes, times: int) -> bool:
        if not line.startswith(self._prefix + b"counter:"):
            return line.startswith(self._prefix + b"status:")
        if match := _COUNTER.fullmatch(line[len(self._prefix) + len(b"counter:") :].strip()):
            group, name = (part.decode(errors="replace") for part in match.group(1, 2))
            self.count(group, name, int(match[3]) * times)
        return bool(match)

    def _set_status(self, text: bytes) -> None:
        _, found, rest = (b"\n" + text).rpartition(b"\n" + self._prefix + b"status:")
        if found:
            self.status = rest.partition(b"\n")[0][:200].decode(errors="replace").strip()
