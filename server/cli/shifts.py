"""tiebreak shifts"""

import asyncio
import os
import sys
from argparse import Namespace
from pathlib import Path

from tiebreak.capture.shifts.findings import Report, score_text
from tiebreak.capture.shifts.locate import project_path
from tiebreak.capture.storage import decode
from tiebreak.capture.studio import Studio
from tiebreak.server.report.formats import has_warnings, render
from tiebreak.server.report.records import finding_record
from tiebreak.server.report.terminal import plain
from tiebreak.server.root import find_root, relative
from tiebreak.server.shift_reports import ShiftReports
from tiebreak.server.workspace import Workspace


async def _record(reports: ShiftReports, page: str, origin: str | None) -> Path:
    async with Studio() as studio:
        return await reports.record(studio, page, origin)


def _reports(reports: ShiftReports, arguments: Namespace) -> list[Report]:
    names = list(arguments.reports)
    if page := arguments.record:
        page = relative(page, str(reports.workspace.root)) if os.path.isfile(page) else page
        names.append(str(asyncio.run(_record(reports, page, arguments.origin))))
    # Standard input that is piped but empty, as in CI, is the same as none.
    piped = decode(sys.stdin.buffer.read()) if "-" in names or not (names or sys.stdin.isatty()) else ""
    found = [reports.read_file(name) for name in names if name != "-"]
    if piped or "-" in names:
        found.append(reports.read("standard input", piped))
    reports.tree.paths()
    return found or reports.current(reports.tree.folders)


def _close_gates(reports: ShiftReports, found: list[Report]) -> list[tuple[str, float]]:
    """For each test file or report, its close-gate line and its score."""
    totals: dict[str, tuple[int, float, bool]] = {}
    for report in found:
        for run in report.runs:
            name = (run.file and project_path(reports.sources, run.file)) or run.file or report.name
            count, score, is_web = totals.get(name, (0, 0.0, False))
            count += run.lost + sum(shift.reason == "unexpected" for shift in run.shifts)
            is_web |= bool(run.url) or any(shift.is_web for shift in run.shifts)
            totals[name] = count, max(score, run.score) if is_web else score + run.score, is_web
    gates = []
    for name, (count, score, is_web) in totals.items():
        shown = score_text(score, True) if is_web else f"{score:.1f}"
        gates.append((f"CLS: {name} | unexpectedShifts: {count} | cumulativeScore: {shown}", score))
    return gates


def run(arguments: Namespace) -> bool:
    workspace = Workspace(find_root(), not arguments.no_cache)
    reports = ShiftReports(workspace, workspace.tree())
    found = _reports(reports, arguments)
    records = [finding_record(each, reports.sources.lines) for each in reports.findings(found)]
    gates = _close_gates(reports, found)
    budget = workspace.settings.shifts.budget if arguments.budget is None else arguments.budget
    score = max((score for _, score in gates), default=0.0)
    more = {"close_gates": [line for line, _ in gates], "score": score}
    if output := render(records, arguments.format, str(workspace.root), more):
        print(output)
    if arguments.format == "text":
        print("\n".join(plain(line) for line, _ in gates) if found else "No reports were found.")
        if budget is not None:
            print(f"The score, {score:g}, is {'over' if score > budget else 'within'} the budget of {budget:g}")
    return not has_warnings(records) if budget is None else score <= budget
