"""The check against the baseline that the command line and the pytest plugin share."""

from collections.abc import Iterator

from tiebreak.capture.baseline import Baseline, Comparison, compare, hashes, read_baseline
from tiebreak.capture.errors import Failure
from tiebreak.capture.inventory import read_inventory
from tiebreak.capture.snapshot import Progress
from tiebreak.capture.studio import Studio
from tiebreak.cascade.text import counted
from tiebreak.server.monitor import NO_VALUES, Monitor, Outcome
from tiebreak.server.report.records import diff_record
from tiebreak.server.report.terminal import Terminal, plain
from tiebreak.server.workspace import Workspace

_MAX_LISTED = 40


def require_baseline(workspace: Workspace) -> Baseline:
    if not workspace.baseline_path.exists():
        raise Failure(
            f"There is no baseline at {workspace.baseline_path}. `tiebreak snapshot --write-baseline` records one."
        )
    return read_baseline(workspace.baseline_path)


def verdict(comparison: Comparison, baseline: Baseline, current: Baseline) -> Iterator[str]:
    """Nothing if the capture matches."""
    moved = [f"{page}: {key}" for page, key in comparison.elements]
    variants = list(dict.fromkeys(name for _, name in comparison.variants))
    for heading, items in (
        ("The inventory and the baseline are out of step. Record the baseline again.", comparison.out_of_step),
        (f"{counted(len(moved), 'element')} no longer match{'es' * (len(moved) == 1)} the baseline:", moved),
        (
            f"{counted(len(variants), 'variant')} differ{'s' * (len(variants) == 1)}:",
            [", ".join(variants)] * bool(variants),
        ),
    ):
        yield from [heading] * bool(items)
        yield from (f"  {plain(item)}" for item in items[:_MAX_LISTED])
        yield from [f"  and {len(items) - _MAX_LISTED:,} more"] * (len(items) > _MAX_LISTED)
    if (moved or variants) and baseline.browser not in ("", current.browser):
        yield f"The baseline was recorded in Chromium {plain(baseline.browser)}, and this is {current.browser}."


async def check_snapshot(
    workspace: Workspace, origin: str | None, progress: Progress | None
) -> tuple[Outcome, list[str]]:
    """The outcome, and lines that say what differs: none if nothing does."""
    inventory, baseline = read_inventory(workspace.inventory_path), require_baseline(workspace)
    tree = workspace.tree()
    async with Studio() as studio:
        monitor = Monitor(workspace, studio, tree, origin, prefer_project=False)
        outcome = await monitor.check(tree, progress)
    outcome.current.require_current(tree)
    current = hashes(outcome.current)
    lines = list(verdict(compare(baseline, current, inventory), baseline, current))
    if not lines and current.digest != baseline.digest:
        lines = [f"The digest is {current.digest}, but the baseline's is {plain(baseline.digest)}."]
    lines += [f"The {NO_VALUES}."] * bool(outcome.unexplained)
    return outcome, [*Terminal().diff(diff_record(outcome)), *lines] if lines else []
