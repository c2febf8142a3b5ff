"""`-mapdebug` and `-reducedebug`: a script that is shown a failed task's logs."""

from streaming.job.conf import write_conf
from streaming.job.errors import ProgramError
from streaming.job.settings import Command
from streaming.programs.log import ProgramLog
from streaming.programs.process import running
from streaming.tasks.bench import Bench
from streaming.tasks.cast import command_stages


async def run_debug_script(bench: Bench, script: Command, summary: str) -> tuple[str, ...]:
    """What it printed. As on Hadoop, it is given the files stdout, stderr, syslog and jobconf."""
    context = bench.context
    stdout, syslog, jobconf = (context.scratch / name for name in ("stdout", "syslog", "job.xml"))
    stdout.touch()
    context.log.path.touch()
    syslog.write_text(summary + "\n", errors="backslashreplace")
    write_conf(jobconf, context.properties)
    first, *rest = command_stages(script, "debug script", bench.site.places)
    stages = (*first, *map(str, (stdout, context.log.path, syslog, jobconf))), *rest
    log = ProgramLog(context.scratch / "debug.log", bench.site.plan.reporter_prefix)
    try:
        async with running(stages, context._replace(log=log)) as processes:
            await processes.exited.wait()
    except ProgramError as error:
        return (f"The debug script {script.text} {error}.",)
    return f"The debug script {script.text} said:", *(f"  {s}" for s in log.tail().splitlines())
