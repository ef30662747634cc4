"""Hover during a capture, a soak, and one digest under CPU load: python -m benchmarks.steadiness [PART...]"""

import random
import re
import subprocess
import sys
import time

import psutil

from benchmarks.common import COMMAND, generated, p95, scratch_folder, seconds, timed
from tests.support.lsp import PULL, Editor

SEED, SHEET = 105, "static/css/00.css"


def digests(root):
    burners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(psutil.cpu_count())]
    try:
        outputs = {timed(COMMAND, "snapshot", "--dump", "dump.json", "--no-cache", cwd=root)[1] for _ in range(20)}
    finally:
        for burner in burners:
            burner.kill()
    print(f"20 snapshots with every core busy gave {len(outputs)} digest", flush=True)


def hover(root):
    waits = []
    with Editor(root, PULL) as editor:
        editor.open(SHEET)
        editor.first_capture(timeout=120)
        for old, new in [("--space: 8px", "--space: 9px"), ("--space: 9px", "--space: 8px")] * 3:
            editor.type(SHEET, old, new)
            editor.pull(SHEET)
            editor.heard.clear()
            editor.save(SHEET)
            while all(each["state"] == "capturing" for each in editor.said("tiebreak/status")):
                waits.append(seconds(lambda: editor.hover(SHEET, ".feature-panel1 {")))
                time.sleep(0.02)
    print(f"hover during a capture: {p95(waits) * 1000:.1f} ms at p95", flush=True)


def soak(root):
    """Before each save, five edits take back the last five, and five are new. Every tenth save changes selectors."""
    rng, places = random.Random(SEED), []
    with Editor(root, PULL) as editor:
        editor.open(SHEET)
        editor.first_capture(timeout=120)
        server, text = psutil.Process(editor.process.pid), editor.texts[SHEET]
        for save in range(501):
            pattern = r": (?=\d)" if save % 10 else r"\.feature-panel"
            undoing, places = places, sorted(rng.sample([match.end() for match in re.finditer(pattern, text)], 5))
            edits = [(at, at + 1, "") for at in undoing] + [(at, at, str(rng.randint(1, 9))) for at in places[::-1]]
            for edit in edits:
                editor.splice(SHEET, *edit)
                editor.pull(SHEET)
            assert editor.capture_after(lambda: editor.save(SHEET))["state"] != "failed"
            if save % 100 == 0:
                browser = sum(each.memory_full_info().pss for each in server.children(recursive=True))
                print(
                    f"save {save}: server {server.memory_info().rss >> 20} MB, browser {browser >> 20} MB", flush=True
                )


PARTS = {"hover": (hover, 1), "soak": (soak, 1), "digests": (digests, 0.1)}

for name in sys.argv[1:] or PARTS:
    with scratch_folder() as scratch:
        work, scale = PARTS[name]
        work(generated(scratch / "site", SEED, scale=scale))
