"""tiebreak snapshot"""

import asyncio
from argparse import Namespace
from pathlib import Path

from msgspec import json

from tiebreak.capture.baseline import Baseline, compare, dump, hashes, read_baseline
from tiebreak.capture.errors import Failure
from tiebreak.capture.inventory import Inventory, read_inventory
from tiebreak.capture.site import Site
from tiebreak.capture.snapshot import Progress, Snapshot, capture
from tiebreak.capture.storage import write_atomically
from tiebreak.capture.studio import Studio
from tiebreak.capture.swap import swapped
from tiebreak.capture.targets import batch_of
from tiebreak.cascade.text import counted
from tiebreak.server.cli.common import open_workspace, print_notes, progress_bar
from tiebreak.server.monitor import Monitor
from tiebreak.server.report.terminal import plain
from tiebreak.server.snapshot_check import check_snapshot, require_baseline, verdict
from tiebreak.server.workspace import Workspace


def run(arguments: Namespace) -> bool:
    workspace = open_workspace(arguments)
    inventory = read_inventory(workspace.inventory_path)
    is_checked = arguments.check or not (arguments.dump or arguments.write_baseline)
    if arguments.write_baseline and (arguments.variants or arguments.swap_rule):
        flag = "--variants" if arguments.variants else "--swap-rule"
        raise Failure(f"A baseline must be a whole capture of the real files, so it cannot be recorded with {flag}")
    lines: list[str] = []
    with progress_bar() as progress:
        if arguments.write_baseline:
            snapshot, verb = asyncio.run(_record(workspace, inventory, arguments.origin, progress))
        elif is_checked and not (arguments.variants or arguments.swap_rule):
            outcome, lines = asyncio.run(check_snapshot(workspace, arguments.origin, progress))
            snapshot, verb = outcome.current, "Matches the baseline"
        else:
            baseline = require_baseline(workspace) if is_checked else None
            snapshot = asyncio.run(_capture(workspace, inventory, arguments, progress))
            verb = "Matches the baseline" if baseline else "Captured"
            if baseline:
                lines = list(verdict(compare(baseline, hashes(snapshot), inventory), baseline, hashes(snapshot)))
    if arguments.dump:
        write_atomically(
            Path(arguments.dump), json.format(json.encode(dump(snapshot), order="sorted"), indent=1) + b"\n"
        )
    print_notes(snapshot.notes())
    size = (
        f"{counted(snapshot.size // len(snapshot.variants), 'element')} in {counted(len(snapshot.variants), 'variant')}"
    )
    print(
        "\n".join(
            [*lines, f"{'Differs from the baseline' if lines else verb}: {size}, digest {hashes(snapshot).digest}"]
        )
    )
    return not lines


async def _record(
    workspace: Workspace, inventory: Inventory, origin: str | None, progress: Progress | None
) -> tuple[Snapshot, str]:
    try:
        old: Baseline | None = read_baseline(workspace.baseline_path)
    except Failure:
        old = None
    tree = workspace.tree()
    async with Studio() as studio:
        monitor = Monitor(workspace, studio, tree, origin, prefer_project=False)
        snapshot = (await monitor.record(tree, progress, is_last=True)).current
    moved = compare(old, hashes(snapshot), inventory).elements if old else []
    names = ", ".join(key for _, key in moved[:5]) + ", …" * (len(moved) > 5)
    return (
        snapshot,
        "Recorded the baseline"
        + f", accepting {counted(len(moved), 'changed element')} ({plain(names)})" * bool(moved),
    )


async def _capture(
    workspace: Workspace, inventory: Inventory, arguments: Namespace, progress: Progress | None
) -> Snapshot:
    variants = {variant.name: variant for variant in inventory.variants}
    wanted = dict.fromkeys(name.strip() for name in arguments.variants.split(",")) if arguments.variants else variants
    if unknown := [name for name in wanted if name not in variants]:
        raise Failure(f"The inventory has no variant {unknown[0]!r}. It has: {', '.join(variants)}")
    origin, tree = arguments.origin or workspace.settings.origin, workspace.tree()
    site = Site(tree, workspace.options, origin, prefer_project=False)
    if arguments.swap_rule:
        site = Site(swapped(site, inventory, arguments.swap_rule), workspace.options, origin, site)
    batches = [batch_of(page, inventory) for page in inventory.pages]
    async with Studio() as studio:
        snapshot = await capture(studio, site, batches, [variants[name] for name in wanted], progress=progress)
    snapshot.require_current(tree)
    return snapshot
