"""Previews a proposal, or carries it out, for the commands that edit a project."""

import asyncio
import sys

from tiebreak.capture.studio import Studio
from tiebreak.server.cli.common import progress_bar
from tiebreak.server.proposal import Proposal
from tiebreak.server.report.terminal import Terminal
from tiebreak.server.workspace import Workspace

_STYLES = {"+": "good", "-": "error", "@": "information"}


def print_diff(proposal: Proposal) -> None:
    """Exact when piped, so that `git apply` takes it."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.write("".join(proposal.diff()).encode())
        return
    terminal = Terminal()
    for line in "".join(proposal.diff()).split("\n")[:-1]:
        print(terminal.paint(_STYLES.get(line[0], "dim"), line.rstrip("\r").expandtabs(4)))


def carry_out(proposal: Proposal, workspace: Workspace) -> str:
    async def work() -> str:
        async with Studio() as studio:
            return await proposal.carry_out(workspace, studio, progress)

    with progress_bar() as progress:
        return asyncio.run(work())
