"""One digest under CPU load, flat memory, and hover during a capture: python -m benchmarks.steadiness"""

import random
import re
import subprocess
import sys
import time

import psutil

from benchmarks.common import COMMAND, generated, p95, scratch_folder, timed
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


def server(root):
    rng, sizes, waits = random.Random(SEED), [], []
    with Editor(root, PULL) as editor:
        editor.open(SHEET)
        editor.first_capture(timeout=120)
        editor.type(SHEET, "--space: 8px", "--space: 9px")
        editor.pull(SHEET)
        editor.heard.clear()
        editor.save(SHEET)
        while all(each["state"] == "capturing" for each in editor.said("tiebreak/status")):
            start = time.perf_counter()
            editor.hover(SHEET, ".feature-panel1 {")
            waits.append(time.perf_counter() - start)
            time.sleep(0.02)
        for number in range(1001):
            at = rng.choice([match.end() for match in re.finditer(r"\.feature-panel|: (?=\d)", editor.texts[SHEET])])
            editor.splice(SHEET, at, at, str(rng.randint(1, 9)))
            editor.pull(SHEET)
            sizes += [psutil.Process(editor.process.pid).memory_info().rss >> 20] * (number % 250 == 0)
    print(
        f"hover during a capture: {p95(waits) * 1000:.1f} ms at p95; server memory over 1,000 edits: {sizes} MB",
        flush=True,
    )


with scratch_folder() as scratch:
    server(generated(scratch / "large", SEED))
    digests(generated(scratch / "small", SEED, scale=0.1))
