"""Layout shifts: agreement with web-vitals, repeatability and speed: python -m benchmarks.shifts"""

import asyncio
import json
import shutil
import statistics
import time

from benchmarks.common import COMMAND, median_time, npm, scratch_folder
from tests.support.lsp import Editor
from tests.support.projects import DATA, write
from tiebreak.capture.shifts.recorder import AsyncRecorder
from tiebreak.capture.shifts.staging import page_url, record_page
from tiebreak.capture.studio import Studio
from tiebreak.capture.tree import DiskTree

WEB, TERMINAL = DATA / "shifts/web", DATA / "shifts/terminal"


async def beside_web_vitals(studio):
    async def serve(route):
        name, _, delay = route.request.url.split("/")[3].partition("?delay=")
        await asyncio.sleep(int(delay or 0) / 1000)
        await route.fulfill(path=WEB / "public" / name)

    page = await (await studio.browser()).new_page()
    library = (next(npm("web-vitals@5")) / "dist/web-vitals.iife.js").read_text()
    await page.add_init_script(
        f"{library}; webVitals.onCLS((metric) => (window.cls = metric.value), {{ reportAllChanges: true }})"
    )
    await page.route("**", serve)
    await (recorder := AsyncRecorder(page)).begin()
    await page.goto("http://bakery.localhost/index.html")
    await page.wait_for_selector(".is-promoted")
    await recorder.wait_for_layout_stable()
    print(
        f"CLS: ours {(await recorder.end()).cumulative_score:.6f}, web-vitals {await page.evaluate('window.cls'):.6f}"
    )


async def in_the_browser():
    async with Studio() as studio:
        await beside_web_vitals(studio)
        tree = DiskTree(WEB)
        reports = [await record_page(studio, tree, page_url(tree, "public/index.html", None)) for _ in range(10)]
        distinct = {tuple((shift.block_id, shift.cause) for shift in report.shifts) for report in reports}
        print(f"ten recordings gave {len(distinct)} distinct list of shifts and causes")


def speed(root):
    shutil.copytree(TERMINAL, root, ignore=shutil.ignore_patterns("reports"))
    noise = "2027-01-02T15:00:38.0000000Z \x1b[32m✓\x1b[39m tests/other.test.ts > does its job 3ms\n" * 290_000
    log = (
        write(root.parent, {"ci.log": noise + (TERMINAL / "reports/vitest-strict.txt").read_text() + noise}) / "ci.log"
    )
    print(f"a {log.stat().st_size / 1e6:.0f} MB log: {median_time(COMMAND, 'shifts', log, cwd=root):.2f} s")
    with Editor(write(root, {"test-results/cls.json": json.dumps({"unexpectedShifts": []})})) as editor:
        editor.pull("src/Chat.tsx")
        times = []
        for _ in range(10):
            time.sleep(0.3)
            start = time.perf_counter()
            shutil.copy(TERMINAL / "reports/cls-report.json", root / "test-results/cls.json")
            editor.sees("src/CodeFence.tsx", "layout-shift")
            times.append(time.perf_counter() - start)
            shutil.copy(TERMINAL / "reports/cls-report-clean.json", root / "test-results/cls.json")
            editor.sees_no("src/CodeFence.tsx", "layout-shift")
    print(
        f"a report on screen: {statistics.median(times) * 1000:.0f} ms at the median, {max(times) * 1000:.0f} ms at worst"
    )


with scratch_folder() as scratch:
    speed(scratch / "project")
asyncio.run(in_the_browser())
