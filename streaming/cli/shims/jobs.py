"""`hadoop jar`, `mapred streaming` and `mapred pipes`."""

import os
import re
from collections.abc import Sequence

from streaming.cli.job_command import submit
from streaming.cli.job_options import JOB_OPTIONS, read_job
from streaming.cli.main import Signalled
from streaming.cli.options import Options, parse_options
from streaming.cli.shims.job_paths import inside_root
from streaming.cli.shims.log import HadoopLog, cluster_id, record, say
from streaming.cli.shims.running import KillSwitch
from streaming.job.errors import StreamingError, TaskFailed, UsageError
from streaming.job.events import Event, JobEnded, JobStarted, Notice
from streaming.job.job import Job

_LOGGER = "streaming.StreamJob"
_STREAMING_CLASSES = [
    f"org.apache.hadoop.streaming.{name}" for name in ("HadoopStreaming", "StreamJob")
]
_MANIFEST_MAIN = re.compile(rb"^Main-Class: *(\S+)", re.MULTILINE)


def run_job(folder: str, root: str, kind: str, arguments: Sequence[str]) -> int:
    switch = KillSwitch(folder)
    try:
        words = _after_jar(arguments) if kind == "jar" else arguments
        if {"-help", "--help", "-h", "-info"}.intersection(words):
            return _help(kind)
        job, options = _read(kind, words)
        os.makedirs(root, exist_ok=True)
        job, output = inside_root(job, options, root)
        # Tasks may call `hadoop` even if the script reached it only through $HADOOP_HOME.
        os.environ["PATH"] = os.pathsep.join([os.path.join(folder, "bin"), *os.get_exec_path()])
        _submit(job, options, switch)
    except TaskFailed as error:  # the log has given the rest, under the task's id
        return _fail(str(error).partition("\n")[0], error.exit_status)
    except StreamingError as error:
        return _fail(str(error), error.exit_status)
    except Signalled:
        if not switch.is_pulled:
            raise
        return _fail("the job was KILLED by mapred job -kill", 1)
    record(f"Output directory: {output}", logger=_LOGGER)
    return 0


def _read(kind: str, words: Sequence[str]) -> tuple[Job, Options]:
    if kind == "pipes":
        from streaming.cli.pipes_command import read_pipes_job

        return read_pipes_job(words)
    options = parse_options(words, JOB_OPTIONS)
    return read_job(options), options


def _help(kind: str) -> int:
    from streaming.cli import job_command, pipes_command

    run = pipes_command.run_command if kind == "pipes" else job_command.run_command
    return run(["-help"])


def _submit(job: Job, options: Options, switch: KillSwitch) -> None:
    log = HadoopLog(verbose="verbose" in options)

    def listen(event: Event) -> None:
        if isinstance(event, JobStarted):  # armed before any client can learn the id
            try:
                switch.arm(cluster_id(event.job_id))
            except OSError as error:
                log(Notice(f"mapred job -kill will not find this job: {error}"))
        elif isinstance(event, JobEnded):
            switch.disarm()
        log(event)

    submit(job, options, listen)


def _fail(cause: str, status: int) -> int:
    record(f"Job not successful! {cause}", "ERROR", _LOGGER)
    say("Streaming Command Failed!")
    return status


def _after_jar(arguments: Sequence[str]) -> Sequence[str]:
    """The streaming options. The jar need not exist, as clients often name a cluster's."""
    if not arguments or arguments[0].startswith("-"):
        raise UsageError("name a jar: hadoop jar hadoop-streaming.jar -input IN -output OUT ...")
    jar, *words = arguments
    # A pattern such as hadoop-streaming*.jar may have matched several.
    while words and (words[0].endswith(".jar") or words[0] in ("streamjob", *_STREAMING_CLASSES)):
        del words[0]
    named = words[0] if words and not words[0].startswith("-") else None
    if main := _own_main_class(jar) or named:
        raise UsageError(
            f"{jar} would run the Java main class {main}, and only streaming and Pipes jobs run "
            "here; use a real Hadoop, or rewrite the job with -mapper and -reducer"
        )
    return words


def _own_main_class(jar: str) -> str | None:
    if not os.path.isfile(jar):
        return None
    import zipfile

    try:
        with zipfile.ZipFile(jar) as archive, archive.open("META-INF/MANIFEST.MF") as file:
            manifest = re.sub(rb"\r?\n ", b"", file.read(1 << 20))  # long lines are folded
    except (OSError, KeyError, zipfile.BadZipFile):  # such as our own, which is empty
        return None
    main = os.fsdecode(found[1]) if (found := _MANIFEST_MAIN.search(manifest)) else None
    return None if main in _STREAMING_CLASSES else main
