"""Progress bars: phase, bytes, rate and time left."""

from rich import progress as rich
from rich.console import Console
from rich.table import Column

from streaming.job.errors import printable
from streaming.job.events import Progress


class LiveBars:
    """While it is open, what is printed to stderr goes above the bars."""

    def __init__(self) -> None:
        self._bars = rich.Progress(
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(bar_width=20),
            rich.DownloadColumn(binary_units=True),
            rich.TransferSpeedColumn(),
            rich.TimeRemainingColumn(),
            rich.TextColumn(
                "{task.fields[status]}",
                markup=False,
                table_column=Column(no_wrap=True, max_width=40),
            ),
            console=Console(
                stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True
            ),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._shown: dict[str, tuple[str, rich.TaskID]] = {}
        self._bars.start()
        # If we are killed outright, nothing could show the cursor again.
        self._bars.console.show_cursor(True)

    def show(self, progress: Progress, prefix: str) -> None:
        if prefix not in self._shown or self._shown[prefix][0] != progress.phase:
            self.remove(prefix)
            task = self._bars.add_task("", completed=progress.done_bytes, status="")
            self._shown[prefix] = progress.phase, task
        self._bars.update(
            self._shown[prefix][1],
            description=f"{prefix}{progress.phase} {progress.done_tasks}/{progress.total_tasks}",
            total=progress.total_bytes,
            completed=progress.done_bytes,
            status=printable(progress.status),
            refresh=True,
        )

    def remove(self, prefix: str) -> None:
        if shown := self._shown.pop(prefix, None):
            self._bars.remove_task(shown[1])

    def close(self) -> None:
        self._bars.stop()
