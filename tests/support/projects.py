"""Whole projects written as one string."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from tiebreak.capture.tree import Tree
from tiebreak.cascade.analysis import Analysis

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
TIEBREAK = [sys.executable, "-m", "tiebreak.server"]
_MARK = re.compile(r"^\s*(?:/\*|<!--)\s*(\^+) ([\w-]+)")


def files_of(project):
    """`--- path` starts each file."""
    if isinstance(project, dict):
        return project
    pieces = re.split(r"^--- (\S.*)\n", dedent(project), flags=re.M)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def write(root, project):
    for name, content in files_of(project).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def edit(path, old, new):
    text = path.read_bytes().decode()
    assert old in text
    path.write_bytes(text.replace(old, new, 1).encode())


def analyse(project, options=None):
    analysis = Analysis(Tree(files_of(project)), options)
    analysis.update()
    return analysis


def findings(analysis):
    return analysis.placement.findings(analysis.drafts())


def check(project, options=None, ignore=("redeclared-selector",)):
    """Asserts that the findings are exactly those marked with `/* ^^^ code */` under their text."""
    files, expected = {}, set()
    for name, text in files_of(project).items():
        kept = []
        for line in text.splitlines(keepends=True):
            if mark := _MARK.match(line):
                expected.add((name, len(kept), kept[-1][mark.start(1) : mark.end(1)], mark[2]))
            else:
                kept.append(line)
        files[name] = "".join(kept)
    analysis = analyse(files, options)
    found = [each for each in findings(analysis) if each.code not in ignore]
    lines = analysis.sources.lines
    spans = [(each.span, each.code) for each in found]
    assert {
        (s.file, lines(s.file).number(s.start), files[s.file][s.start : s.end], code) for s, code in spans
    } == expected
    return found


def tiebreak(*arguments, cwd, status=0, stdin="", env=None):
    command = [*TIEBREAK, *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, encoding="utf-8", env=env)
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True, text=True).stdout


def commit(root):
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Save")


def copy_shop(target):
    return Path(shutil.copytree(ROOT / "examples/shop", target))
