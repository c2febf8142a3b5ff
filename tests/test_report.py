"""`-report`: real jobs, and their pages as a parser and a browser see them."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import streaming
from streaming.job.events import AttemptEnded, HeavyKey, JobEnded, JobStarted, Statistics
from streaming.report.masking import Mask
from streaming.report.page import Verdict, render
from tests.jobs import SUM, WORDS, wait_until

JOB = "-input in -output out -report r.html"
HOT = "<script>hot</script>"


class Page(HTMLParser):
    """`page["keys"]` is the text of that section, and `page.text` is that of them all."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self._sections, self._section = source, Counter(), {}, "header"
        self.feed(source.partition("</head>")[2])
        self.text = " ".join(map(self.__getitem__, self._sections))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        if tag == "section":
            self._section = dict(attributes)["id"]

    def handle_data(self, data):
        self._sections.setdefault(self._section, []).extend(data.split())

    def __getitem__(self, section):
        return " ".join(self._sections.get(section, []))


def page_of(work):
    return Page((work / "r.html").read_text())


def skewed(work):
    work.write("in", f"{HOT}\n" * 3000 + "".join(f"k{n}\n" for n in range(1000)))
    return work.run(f"{JOB} -mapper cat -reducer cat -numReduceTasks 4")


def test_a_good_job(work):
    work.write("in", "a b a\nc a\n")
    work.run(f"{JOB} -mapper {WORDS} -reducer {SUM} -numReduceTasks 2")
    page = page_of(work)
    assert page["header"].startswith("Job succeeded in")
    assert WORDS in page["header"]
    assert "1 map 2 reduces" in page["timeline"]
    assert re.search("Mappers .*% Reading, shuffling, writing .*% Reducers .*%", page["cpu"])
    assert "Nothing was spilled" in page["cpu"]
    assert "5 records" in page["partitions"]
    assert "Part a 3 60.0%" in page["keys"]
    assert "Map output records 5" in page["counters"]
    assert not work.litter()


def test_spills(work):
    work.write("in", "".join(f"{n}\n" for n in range(50_000)))
    work.run(f"{JOB} -mapper cat -reducer cat -memory 256K")
    assert re.search(r"Maps wrote .*B to disk, in \d+ spill", page_of(work)["cpu"])


def test_skew_gets_one_line_without_a_report(work):
    work.write("in", "hot\n" * 3000 + "".join(f"k{n}\n" for n in range(1000)))
    done = work.run("-input in -output out -numReduceTasks 4 -mapper cat -reducer cat")
    (line,) = [line for line in done.stderr.splitlines() if "skew:" in line]
    assert "'hot' has 75%" in line
    work.write("even", "".join(f"k{n % 100}\n" for n in range(4000)))
    assert "skew:" not in work.run("-input even -output o2 -numReduceTasks 4 -mapper cat").stderr


def test_a_browser_shows_a_hostile_key_as_text_and_asks_for_nothing(work, tmp_path):
    if not (chromium := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    skewed(work)
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--dump-dom",
    ] + ["--no-sandbox"] * (os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path}/browser"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=work.path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/r.html"
        done = subprocess.run([chromium, *flags, url], capture_output=True, text=True, timeout=120)
        server.shutdown()
    page = Page(done.stdout)
    assert f"Part {HOT} 3,000 75.0%" in page["keys"], done.stderr
    assert HOT in page["notices"]
    assert "<script" not in page.source
    assert "default-src 'none'" in page.source
    assert requests == ["/r.html"]


def test_users_text_stays_text(work):
    work.write('in/"><u>name', b"\xff\x00<u>\xe2\x80\xae\n")
    work.sh(
        "m",
        "echo 'reporter:counter:<u>g,<u>n,7' >&2; [ -e again ] && exec cat\n"
        "touch again; echo '</pre><u>err' >&2; exit 3",
    )
    work.run(f"{JOB} -mapper './m <u>arg' -reducer cat")
    page = page_of(work)
    assert not page.tags["u"]
    assert "./m <u>arg" in page["header"]
    assert r"\xff\x00<u>\u202e" in page["keys"]
    assert "<u>g <u>n 7" in page["counters"]
    assert "1 task then succeeded. </pre><u>err" in page["failures"]


def test_a_failure_is_told_once(work):
    work.write("in", "a\n")
    work.sh("m", 'echo "it broke in $$" >&2; echo >&2; echo badly >&2; exit 3')
    work.run(f"{JOB} -mapper ./m", status=1)
    page = page_of(work)
    assert page["header"].startswith("Job failed")
    assert "exited with status 3" in page["error"]
    assert "4 failed" in page["timeline"]
    assert page.source.count("it broke") == 1


def test_reused_work_is_marked(work):
    work.write("in/a", "good good\n")
    work.write("in/b", "bad\n")
    work.sh("m", "[ -e ../mended ] && exec cat; ! grep bad")
    job = f"{JOB} -mapper ./m -resume -workers 1 -D mapreduce.map.maxattempts=1"
    work.run(job, status=1)
    (work / "../mended").touch()
    work.run(job)
    assert "1 map 1 reduce 1 reused" in page_of(work)["timeline"]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [("", 5, "does not exist"), ("-workers 0", 1, "-workers"), ("-io x -mapper ''", 1, "empty")],
)
def test_a_refused_job(work, options, status, cause):
    work.run(f"{JOB} {options}", status=status)
    assert page_of(work)["header"].startswith("Job refused")
    assert cause in page_of(work)["error"]


def test_a_cancelled_job(work):
    work.write("in", "a\n")
    work.sh("m", "touch started; exec sleep 60")
    with work.start(f"{JOB} -mapper ./m") as process:
        wait_until((work / "started").exists)
        process.terminate()
        process.communicate()
    assert process.returncode == -signal.SIGTERM
    assert page_of(work)["header"].startswith("Job cancelled")
    assert "1 killed" in page_of(work)["timeline"]


@pytest.mark.parametrize(("pattern", "name"), [("_x", "_x"), ("_*", "_x"), ("a[1]", "a[1]")])
def test_an_input_that_the_job_refuses_is_not_overwritten(work, pattern, name):
    work.write(name, "kept")
    done = work.run(f"-input {pattern} -output out -mapper cat -report {name}", status=1)
    assert "is an input" in done.stderr
    assert (work / name).read_text() == "kept"


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ("nowhere/r.html", "cannot be written"),
        ("x" * 300, "cannot be written"),
        ("other", "is a folder"),
        ("pipe", "not a regular file"),
        ("-", "not a local file"),
        ("a.txt", "is an input"),
        ("link", "is an input"),
        ("in/r.html", "inside an input folder"),
        ("m", "is a program"),
        ("table", "is a program"),
        ("out", "output folder"),
        ("out/r.html", "output folder"),
    ],
)
def test_a_bad_path_is_refused_before_any_work(work, report, cause):
    files = [work.write(name, "kept") for name in ("a.txt", "in/b", "other/c", "table", "m")]
    (work / "link").symlink_to("a.txt")
    os.mkfifo(work / "pipe")
    job = streaming.Job(
        input="*.txt,in", output="out", mapper="sh m", files=["table#t"], directory=work.path
    )
    events = []
    with pytest.raises(streaming.UsageError, match=f"^-report .* {cause}"):
        streaming.run(job, report=report, listener=events.append)
    assert not events
    assert {file.read_text() for file in files} == {"kept"}


@pytest.mark.parametrize(("ending", "fate"), [("exit 3", "status 3"), ("cat", "is complete")])
def test_a_report_that_cannot_be_written_does_not_hide_the_jobs_fate(work, ending, fate):
    work.write("in", "a\n")
    work.sh("m", f"mkdir -p r.html; {ending}")
    done = work.run(f"{JOB} -mapper ./m", status=1)
    assert "r.html was not written: Is a directory" in done.stderr
    assert fate in done.stderr
    assert not work.litter()


@pytest.mark.parametrize("reducer", ["cat", "./r"])
def test_secrets_never_appear(work, reducer):
    token = work.write("token", "zq1filetoken\n")
    work.env |= {
        "AWS_SECRET_ACCESS_KEY": "zq2/aws+key",
        "RAY_AUTH_TOKEN": "zq3ray",
        "RAY_AUTH_TOKEN_PATH": str(token),
        "DATABASE_URL": "postgres://me:zq4db@db/x",
    }
    work.write("in", "a\n")
    work.sh(
        "m",
        'for s in "$V" "$LONG" "$AWS_SECRET_ACCESS_KEY" zq3ray $(cat token) zq4db "$1" '
        '"$fs_s3a_secret_key" ftp://u:zq5uri@h/; do\n'
        'echo "$s"; echo "reporter:counter:$s,$s,1" >&2; done',
    )
    work.sh("r", "! grep . >&2")
    work.run(
        f"{JOB} -mapper './m --password=zq6arg' -reducer {reducer} -D fs.s3a.secret.key=zq7prop "
        f"-cmdenv 'V=zq8<é>%&\"x' -cmdenv LONG=zq9{'0123456789abcdef' * 40}",
        status=0 if reducer == "cat" else 1,
    )
    page = page_of(work)
    assert "zq" not in page.source
    assert "89abcdef" not in page.source
    assert page["keys" if reducer == "cat" else "error"].count("•••") >= 9


def test_a_refused_uri_keeps_its_password(work):
    work.run("-input s3://me:zq/pass@bucket/in -output out -report r.html", status=1)
    assert "zq" not in page_of(work).source


def test_short_values_leave_our_own_words_alone(work):
    work.write("in", "a\n")
    work.sh("m", 'echo "N=$N LC=$LC Cat 12" >&2; exit 1')
    work.run(f"{JOB} -mapper ./m -cmdenv N=1 -cmdenv LC=C -cmdenv DEBUG=on", status=1)
    page = page_of(work)
    assert "1 map over" in page["header"]
    assert "exited with status 1" in page["error"]
    assert "It fails on any input" in page["error"]
    assert "N=••• LC=••• Cat 12" in page["error"]


def test_a_secret_that_was_cut_or_has_lines_is_still_hidden():
    mask = Mask(["hunter2-and-more", "first\nsecond"])
    assert mask.text("pw=hunter2-an") == "pw=•••"
    assert mask.text("and-more, second") == "•••, •••"


def test_a_huge_job_on_a_cluster_makes_a_small_page():
    def attempt(number):
        phase, task = ("map", number) if number < 10_000 else ("reduce", number - 10_000)
        did = Statistics(number, 9, heavy_keys=(HeavyKey(b"k%d" % number, number),))
        state, start = "succeeded" if number % 50 else "failed", number // 400
        where = f"part {number}", f"node-{number % 100}"
        return AttemptEnded("", phase, task, *where, start, start + 1, state, did, "no", str(task))

    counters = Counter({("g", f"n{number}"): 1 for number in range(100_000)})
    events = [JobStarted("job", "out", 10_000, 2000, 1, 400, 1), *map(attempt, range(12_000))]
    page = Page(
        render(streaming.Job(), [*events, JobEnded(30, 1, counters, None)], Verdict("succeeded"))
    )
    assert len(page.source) < 400_000
    assert "9,800 maps 1,960 reduces 240 failed" in page["timeline"]
    assert "node-7" in page["timeline"]
    assert "The largest is partition 1999" in page["partitions"]
    assert "Part k11999" in page["keys"]
    assert "99,700 more counters" in page["counters"]


def test_the_report_is_imported_only_when_asked_for(work):
    work.write("in", "a\n")
    code = (
        "import streaming, sys; streaming.run(streaming.Job(input='in', output='out')); "
        "print({'jinja2', 'streaming.report'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=work.path) == b"set()\n"
