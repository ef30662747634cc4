"""The main loop on AdminLTE, and how many real selectors the bench can build: python -m benchmarks.real"""

import asyncio
import json
from collections import Counter

from msgspec import convert

from benchmarks.common import COMMAND, admin_lte, npm, scratch_folder, timed
from tests.support.captures import site_of
from tests.support.lsp import Editor
from tiebreak.capture.inventory import Inventory
from tiebreak.capture.snapshot import capture
from tiebreak.capture.studio import Studio
from tiebreak.capture.targets import batch_of
from tiebreak.cascade.syntax import parse_sheet

SHEET = "dist/css/adminlte.css"


def loop(root):
    seconds, output, _ = timed(COMMAND, "check", "--format", "json", cwd=root)
    print(f"check {seconds:.1f} s: {dict(Counter(each['code'] for each in json.loads(output)['findings']))}")
    for command in (["init"], ["snapshot", "--write-baseline"]):
        seconds, output, _ = timed(COMMAND, *command, cwd=root)
        print(f"{command[0]} {seconds:.1f} s: {output.splitlines()[0]}", flush=True)
    with Editor(root) as editor:
        editor.open(SHEET)
        print(editor.first_capture(timeout=300)["message"])
        for old, new in (
            (".info-box-number {\n  display: block;", "\n  letter-spacing: 1px;"),
            (".small-box > .inner {", "\n  color: teal;"),
        ):
            editor.type(SHEET, old, old + new)
            editor.pull(SHEET)
            seconds = editor.capture_after(lambda: editor.save(SHEET), 300)["seconds"]
            print(
                f"save {seconds:.2f} s: {[each['message'] for each in editor.shown(SHEET, 'style-drift')]}", flush=True
            )
        seconds = editor.capture_after(lambda: editor.run("tiebreak.recordBaseline", timeout=300), 300)["seconds"]
        print(f"re-record {seconds:.1f} s, leaving {len(editor.shown(SHEET, 'style-drift'))} drift")


async def reach():
    async with Studio() as studio:
        for folder, path in zip(
            npm("admin-lte@3.2.0", "bootstrap@5.3"), (SHEET, "dist/css/bootstrap.css"), strict=True
        ):
            rules = parse_sheet((folder / path).read_text("utf-8"), "").rules
            selectors = list({branch.selector: branch.text for rule in rules for branch in rule.branches}.values())
            page = {"name": "bench", "url": "/index.html", "benchSelectors": selectors}
            variants = [{"name": "wide", "width": 1000, "height": 700}]
            inventory = convert({"properties": ["color"], "variants": variants, "pages": [page]}, Inventory)
            batches = [batch_of(inventory.pages[0], inventory)]
            shot = (
                await capture(studio, site_of({"index.html": "<!doctype html>"}), batches, inventory.variants)
            ).shots["bench"]
            print(
                f"{folder.name}: {len(shot.rows):,} of {len(selectors):,} selectors built; others: {list(shot.problems)[::7][:8]}"
            )


with scratch_folder() as scratch:
    loop(admin_lte(scratch / "site", "adminlte.css"))
asyncio.run(reach())
