"""tiebreak diff"""

import asyncio
import json
from argparse import Namespace
from pathlib import Path

from tiebreak.capture.inventory import read_inventory
from tiebreak.capture.snapshot import Progress
from tiebreak.capture.storage import write_atomically
from tiebreak.capture.studio import Studio
from tiebreak.server.cli.common import open_workspace, print_notes, progress_bar
from tiebreak.server.monitor import Monitor, Outcome
from tiebreak.server.report.html import html_report
from tiebreak.server.report.records import diff_record
from tiebreak.server.report.terminal import Terminal, plain


def run(arguments: Namespace) -> bool:
    with progress_bar() as progress:
        outcome, output = asyncio.run(_diff(arguments, progress))
    print_notes(outcome.current.notes())
    if arguments.output:
        write_atomically(Path(arguments.output), f"{output}\n".encode())
    print(plain(outcome.summary) if arguments.output else output)
    return not outcome.changed


async def _diff(arguments: Namespace, progress: Progress | None) -> tuple[Outcome, str]:
    workspace = open_workspace(arguments)
    if arguments.inventory:
        read_inventory(workspace.inventory_path)  # one that was named must exist
    tree = workspace.tree()
    async with Studio() as studio:
        outcome = await Monitor(workspace, studio, tree, arguments.origin).diff(tree, arguments.revision, progress)
        if arguments.format == "html":
            return outcome, await html_report(outcome, studio)
    record = diff_record(outcome)
    return outcome, json.dumps(record) if arguments.format == "json" else "\n".join(
        [*Terminal().diff(record), plain(outcome.summary)]
    )
