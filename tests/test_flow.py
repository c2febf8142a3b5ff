"""Flows, from TOML files and from Python."""

import json
import re
import shutil

import pytest
import trio

import streaming
from streaming import Flow, FlowFailed, Job, JobRefused, Step, StreamingError
from streaming.engine.fingerprint import digest
from streaming.job.events import Notice
from tests.jobs import SUM, WORDS, is_alive, wait_until

# Each step's mapper notes that it ran.
CHAIN = f"""
[steps.top]
reads = "count"
output = "out/top"
mapper = "./note.sh top"
reducer = "head -n 1"

[steps.count]
input = "in.txt"
output = "out/count"
mapper = "./note.sh count | {WORDS}"
reducer = "./sum.sh"

[steps.copy]
input = "other.txt"
output = "out/copy"
mapper = "./note.sh copy"
"""


@pytest.fixture(autouse=True)
def _files(work, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(work.scratch))
    work.write("in.txt", "a b a\n")
    work.write("other.txt", "x\n")
    work.sh("note.sh", 'echo "$1" >> log; cat')
    work.sh("sum.sh", f"exec {SUM}")
    work.write("flow.toml", CHAIN)
    yield
    assert not list(work.scratch.iterdir())


def run(work, text=None, **options):
    """The steps whose mappers ran, and what was said."""
    if text is not None:
        work.write("flow.toml", text)
    said = []

    def listen(event, step):
        said.extend([f"{step}: {event.text}"] if isinstance(event, Notice) else [])

    work.write("log", "")
    streaming.run_flow(streaming.load_flow(work / "flow.toml"), listener=listen, **options)
    return set((work / "log").read_text().split()), "\n".join(said)


def step(name, *lines, **keys):
    keys = {"input": "in.txt", "output": f"out/{name}", "mapper": f"./note.sh {name}"} | keys
    pairs = [f"{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None]
    return "\n".join([f"[steps.{name}]", *pairs, *lines, ""])


def test_the_command_with_a_windows_file_in_another_folder(work):
    work.write("sub/in.txt", "a b a\n")
    text = step("count", mapper=WORDS, reducer=SUM) + step(
        "copy", input=None, reads="count", mapper="cat"
    )
    work.write("sub/flow.toml", "\ufeff" + text.replace("\n", "\r\n"))
    done = work.run("flow sub/flow.toml -workers 1 -memory 1M -scratch elsewhere")
    assert work.output("sub/out/copy") == b"a\t2\nb\t1\n"
    assert "copy: Done" in done.stderr
    assert list((work / "elsewhere").iterdir()) == []
    assert "step count: output out/count already" in work.run("flow sub/flow.toml", 5).stderr
    assert work.run("flow sub/flow.toml -overwrite -quiet").stderr == ""


def test_help_and_a_missing_file(work):
    assert b"[steps.count]" in work.run("flow -help").stdout
    assert "name the flow's TOML file" in work.run("flow", 1).stderr
    assert "cannot read the flow none.toml" in work.run("flow none.toml", 1).stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (step("a", after="b") + step("b", reads="a"), "cycle: . needs . needs ."),
        (step("a", after="a"), "cycle: a needs a"),
        (step("a", reads="fin"), "step a: reads names the unknown step fin; did you mean fine"),
        (step("a", maper="cat"), "step a: unknown key maper; did you mean mapper"),
        (step("a", numReduceTasks=2), "did you mean reducers"),
        (step("a", reducers="2"), "step a: reducers must be a whole number"),
        (step("a", reducers=True), "step a: reducers must be a whole number"),
        (step("a", after=[1]), "step a: after must be a string or a list"),
        (step("a", "env.N = 1"), "step a: env must be a table of strings"),
        (step("a", "properties.x = []"), "step a: properties must be a table"),
        (step("a", output=None), "step a: output must name a folder"),
        (step("a", output="./out/x/../fine/"), "steps fine and a both write"),
        (step("a", output="out/fine/inner"), "step a is inside .*out/fine, that of step fine"),
        (step("a", input=None), "step a: -input is missing"),
        (step("a", input="-"), "step a: a flow cannot read standard input"),
        (step("a", input="/dev/null"), "step a: input /dev/null can be read only once"),
        (step("a", input="none.txt", reads="fine"), "step a: input none.txt does not exist"),
        (step("a", files="none.txt", after="fine"), "step a: cannot ship none.txt"),
        (step("a", output="other.txt", after="fine"), "step a: output other.txt already exists"),
        (step("a", output="in.txt/x", after="fine"), "step a: output in.txt/x is not writable"),
        (step("a", reducer="./none", after="fine"), "step a: reducer: program ./none not found"),
        (step("_a") + step("b", reads="_a"), "step b: reads _a, whose output starts with _"),
        ("[step.a]", "unknown key step; did you mean steps"),
        ("[steps]\na = 1", "step a: must be a table"),
        ("mapper cat", r"not valid TOML.*line 5"),
    ],
)
def test_a_mistake_is_refused_before_any_work(work, text, complaint):
    with pytest.raises(StreamingError, match=complaint):
        run(work, step("fine") + text)
    assert (work / "log").read_text() == ""
    assert not (work / "out").exists()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("", "no steps"), ("[[steps]]", "must be tables"), ("a".encode("utf-16"), "not UTF-8")],
)
def test_a_file_that_is_no_flow(work, text, complaint):
    with pytest.raises(streaming.UsageError, match=complaint):
        run(work, text)


def test_independent_steps_run_together(work):
    work.sh("meet.sh", "echo $1 >> log; until grep -q $2 log; do sleep 0.01; done")
    limit = "properties.mapreduce.task.timeout = 20000"
    text = step("a", limit, mapper="./meet.sh a b") + step("b", limit, mapper="./meet.sh b a")
    assert run(work, text, workers=2)[0] == {"a", "b"}


def test_steps_share_the_workers(work):
    work.sh("alone.sh", "mkdir busy || echo clash >> log; sleep 0.1; rmdir busy; echo ran >> log")
    text = "".join(step(name, mapper="./alone.sh") for name in "abc")
    assert run(work, text, workers=1)[0] == {"ran"}


@pytest.mark.parametrize(
    "keys",
    [
        {"input": "out/slow"},
        {"input": "o*/s[a-z]ow/part-*"},
        {"input": "link/out/slow/part-00000"},
        {"files": ["out/slow/part-00000#table"], "mapper": "cat table"},
        {"after": "slow", "mapper": "cat out/slow/part-00000"},
    ],
)
def test_a_step_waits_for_what_it_uses(work, keys):
    (work / "link").symlink_to(".")
    run(work, step("user", **keys) + step("slow", mapper="sh -c 'sleep 0.1; echo made'"))
    assert work.output("out/user") == b"made\t\n"


def test_a_failure_stops_only_its_dependants(work):
    work.sh("sum.sh", "echo broken >&2; exit 3")
    with pytest.raises(
        FlowFailed, match=r"(?s)step count failed: .*broken.*Not run: top"
    ) as raised:
        run(work, CHAIN + step("last", after="top") + step("later", after="copy"))
    error = raised.value
    assert (list(error.failures), error.not_run) == (["count"], ["top", "last"])
    assert list(error.results) == ["copy", "later"]
    assert sorted(path.name for path in (work / "out").glob("[!.]*")) == ["copy", "later"]
    work.sh("sum.sh", f"exec {SUM}")
    assert run(work, resume=True)[0] == {"count", "top", "last"}


@pytest.mark.parametrize(
    ("file", "content", "redone", "reason"),
    [
        ("unrelated", "", set(), "top: unchanged, so skipped"),
        ("in.txt", "b b a\n", {"count", "top"}, "count: running again, .* the input"),
        ("sum.sh", "#!/bin/sh\ncat\n", {"count", "top"}, "count: .* the reducer"),
        ("flow.toml", CHAIN.replace("-n 1", "-n 2"), {"top"}, "top: .* the reducer"),
        ("flow.toml", CHAIN + "reducers = 2", {"copy"}, "copy: .* a setting"),
        ("flow.toml", CHAIN + "verbatim = true", {"copy"}, "copy: .* a setting"),
        ("flow.toml", CHAIN + "env.A = 'b'", {"copy"}, "copy: .* -cmdenv"),
        ("flow.toml", CHAIN + "after = 'top'", {"copy"}, "copy: .* step top"),
    ],
    ids=range(8),
)
def test_resume_redoes_what_changed(work, file, content, redone, reason):
    run(work)
    work.write(file, content)
    ran, said = run(work, resume=True)
    assert ran == redone
    assert re.search(reason, said), said
    assert run(work, resume=True)[0] == set()


def test_resume_sees_outside_files_that_share_a_glob_with_an_output(work):
    run(work, step("a") + step("b", input="{out/a,other.txt}"))
    work.write("other.txt", "y\n")
    assert run(work, resume=True)[0] == {"b"}


def test_resume_remembers_that_a_dependant_is_behind(work):
    work.sh("gated.sh", "[ ! -e closed ] && echo b >> log")
    run(work, step("a") + step("b", after="a", mapper="./gated.sh"))
    shutil.rmtree(work / "out/a")
    work.write("closed", "")
    with pytest.raises(FlowFailed):
        run(work, resume=True)
    assert (work / "out/b/_SUCCESS").exists()
    (work / "closed").unlink()
    assert run(work, resume=True)[0] == {"b"}


def rewrite(receipt, **fields):
    body = json.dumps(json.loads(receipt.read_text().splitlines()[1]) | fields)
    receipt.write_text(f"{digest(body)}\n{body}\n")


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (lambda r: r.unlink(), "nothing says that this flow wrote it"),
        (lambda r: r.write_bytes(r.read_bytes()[:99] + b"\xff"), "damaged"),
        (lambda r: r.write_text(r.read_text().replace('records": 1', 'records": 2')), "damaged"),
        (lambda r: rewrite(r, version="0.0.0", more=1), "another version"),
        (lambda r: rewrite(r, flow="other.toml"), "another flow"),
        (lambda r: (r.parent / "a/part-00000").write_text("edited\n"), "has changed since"),
        (lambda r: (r.parent / "a/notes.txt").touch(), "has changed since"),
    ],
)
def test_resume_neither_trusts_nor_replaces_a_doubtful_output(work, harm, reason):
    run(work, step("a"))
    harm(work / "out/.a.receipt")
    before = work.output("out/a")
    with pytest.raises(JobRefused, match=f"(?s)step a: .*-overwrite.*{reason}"):
        run(work, resume=True)
    assert work.output("out/a") == before
    ran, said = run(work, resume=True, overwrite=True)
    assert ran == {"a"}
    assert reason in said


def test_from_python_a_skipped_step_has_its_result(work):
    count = Job(input=work / "in.txt", output=work / "a,[b]", mapper=WORDS, reducer=SUM)
    copy = Job(output=work / "copy", mapper="cat")
    flow = Flow({"copy": Step(copy, reads=["count"]), "count": Step(count)})
    results = streaming.run_flow(flow)
    assert list(results["copy"].records()) == [("a", "2"), ("b", "1")]
    assert streaming.run_flow(flow, resume=True) == results


def test_cancelling_leaves_only_finished_steps(work):
    work.sh("hang.sh", "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 60")
    work.write("flow.toml", step("a") + step("b", reads="a", mapper="./hang.sh", input=None))

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(streaming.run_flow_async, streaming.load_flow(work / "flow.toml"))
            await trio.to_thread.run_sync(wait_until, (work / "pid").exists)
            nursery.cancel_scope.cancel()

    trio.run(main)
    assert not is_alive((work / "pid").read_text().strip())
    assert sorted(path.name for path in (work / "out").iterdir()) == [".a.receipt", "a"]


@pytest.mark.s3
def test_outputs_on_a_store(work, s3):
    folder = s3.folder()
    assert run(work, CHAIN.replace('"out/', f'"{folder}/'))[0] == {"count", "top", "copy"}
    assert run(work, resume=True)[0] == set()
    work.write("in.txt", "a a a\n")
    assert run(work, resume=True)[0] == {"count", "top"}
    assert s3.tree(f"{folder}/top") == {"_SUCCESS": b"", "part-00000": b"a\t3\n"}
