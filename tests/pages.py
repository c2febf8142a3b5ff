"""Run the code blocks of a Markdown page. tests/test_docs.py states the rules."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.jobs import ROOT

COPIED = ("examples", "mappers", "reducers")
INSTALLERS = ("make", "pip", "git")
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)


class Reader:
    """Someone at the root of a fresh checkout, with `streaming` installed."""

    def __init__(self, work):
        self.folder = work.path
        for name in COPIED:
            shutil.copytree(ROOT / name, work / name, ignore=shutil.ignore_patterns("out"))
        programs = Path(sys.executable).parent
        (work / ".venv").symlink_to(programs.parent)
        self.env = work.env | {"PATH": f"{programs}{os.pathsep}{work.env['PATH']}"}

    def follow(self, page):
        """The number of blocks that were run."""
        runners = {"sh": self.sh, "console": self.console, "python": self.python}
        count = 0
        for indent, language, body in BLOCK.findall(page):
            text = re.sub(f"(?m)^{indent}", "", body)
            if language == "toml" and (name := re.match(r"# (\S+\.toml)\n", text)):
                (self.folder / name[1]).write_text(text)
            elif language in runners and text.removeprefix("$ ").split()[0] not in INSTALLERS:
                runners[language](text)
                count += 1
        return count

    def sh(self, text):
        self.succeed(["bash", "-e", "-o", "pipefail", "-c", text], text)

    def python(self, text):
        name, how = "snippet.py", ["-m", "pytest", "-q"] if "def test_" in text else []
        if text.startswith(">>> "):
            name, how = "snippet.txt", ["-m", "doctest", "-o", "ELLIPSIS"]
        (self.folder / name).write_text(text)
        self.succeed([sys.executable, *how, name], text)

    def console(self, text):
        before, *pieces = COMMAND.split(text)
        assert not before, f"a console block starts with `$ `:\n{text}"
        steps = list(zip(pieces[::2], pieces[1::2], strict=True))
        for (command, shown), following in zip(steps, [*steps[1:], ("", "")], strict=True):
            if command == "echo $?":
                continue
            done = self.run(["bash", "-o", "pipefail", "-c", command])
            status = int(following[1]) if following[0] == "echo $?" else 0
            screen = done.stderr + done.stdout
            assert done.returncode == status, f"$ {command}\n{screen}"
            if shown:
                fits = matches(shown, done.stdout) or matches(shown, screen)
                assert fits, f"$ {command}\n{screen}\nbut the page shows\n{shown}"

    def succeed(self, command, text):
        done = self.run(command)
        assert done.returncode == 0, f"{text}\n{done.stderr}{done.stdout}"

    def run(self, command):
        return subprocess.run(
            command, cwd=self.folder, env=self.env, input="", capture_output=True, text=True
        )


def matches(shown, actual):
    """Editors strip blanks from the ends of lines, so those do not count."""
    shown, actual = (re.sub(r"(?m)[ \t]+$", "", text).strip("\n") for text in (shown, actual))
    pieces = re.split(r"(?m)^\.\.\.\n|\n\.\.\.\Z|\.\.\.", shown)
    return re.fullmatch(".*".join(map(re.escape, pieces)), actual, re.DOTALL) is not None
