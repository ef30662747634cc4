"""Whole snapshots and saves, beside plain_snapshot.py: python -m benchmarks.snapshot [SEED] [--scale]"""

import random
import re
import statistics
import sys
import time

from benchmarks.common import COMMAND, generated, median_time, p95, scratch_folder, timed
from benchmarks.make_site import VALUES
from tests.support.lsp import Editor
from tests.support.projects import ROOT

SAVES = 30
SNAPSHOT = [COMMAND, "snapshot", "--write-baseline", "--no-cache"]


def save(editor, path, match, value):
    """Seconds from didSave to the complete diagnostics. The edit is then undone, as a user trying things would."""
    editor.splice(path, *match.span(2), value)
    editor.pull(path)
    status = editor.capture_after(lambda: editor.save(path))
    assert status["state"] in ("ready", "changed"), status
    editor.splice(path, match.start(2), match.start(2) + len(value), match[2])
    editor.capture_after(lambda: editor.save(path))
    time.sleep(0.1)
    return status["seconds"]


def saves(root, rng):
    paths = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.css"))
    with Editor(root) as editor:
        for path in paths:
            editor.open(path)
        editor.first_capture(timeout=120)
        rules = []
        while len(rules) < SAVES:
            path = rng.choice(paths)
            match = rng.choice(list(re.finditer(rf"(?m)^ +({'|'.join(VALUES)}): ([^;!]*[^;! ])", editor.texts[path])))
            if (value := rng.choice(VALUES[match[1]]).format(n=rng.randint(1, 9))) != match[2]:
                rules.append(save(editor, path, match, value))
        edits = {"--ink": "#ddd", "--space": "9px", "--tone-3": "#f00", "--paper": "#222"}
        first = editor.texts[paths[0]]
        return rules, [
            save(editor, paths[0], re.search(rf"({name}): ([^;]*)", first), value) for name, value in edits.items()
        ]


def snapshots(root):
    """The median of five runs of each, taken in turn, since the machine's speed drifts."""
    plain = [sys.executable, ROOT / "benchmarks/plain_snapshot.py", "."]
    runs = [(timed(*plain, cwd=root), timed(*SNAPSHOT, cwd=root)) for _ in range(5)]
    return [sorted(each)[2] for each in zip(*runs, strict=True)]


def main(seed):
    with scratch_folder() as scratch:
        for files in (21, 1):
            root = generated(scratch / str(files), seed, files)
            (plain, digest, _), (ours, output, memory) = snapshots(root)
            assert digest.strip() in output, (digest, output)
            print(
                f"{files} files: plain {plain:.1f} s; snapshot {ours:.2f} s ({plain / ours:.1f}x), same digest, {memory:.0f} MB"
            )
            check = median_time(COMMAND, "snapshot", "--check", "--no-cache", cwd=root)
            print(f"  checking it: {check:.2f} s ({plain / check:.1f}x)")
            rules, tokens = saves(root, random.Random(seed))
            times = {
                "rule, median": statistics.median(rules),
                "rule, p95": p95(rules),
                "token, median": statistics.median(tokens),
                "token, worst": max(tokens),
            }
            print(
                *(f"  save of a {name}: {each:.3f} s ({plain / each:.0f}x)" for name, each in times.items()),
                sep="\n",
                flush=True,
            )
            if "--scale" in sys.argv and files > 1:
                large, _, more = timed(*SNAPSHOT, cwd=generated(scratch / "large", seed, scale=10))
                print(f"  scale 10: {large:.1f} s ({large / ours:.1f}x the time), {more:.0f} MB ({more / memory:.1f}x)")


main(next((int(each) for each in sys.argv[1:] if each.isdigit()), 101))
