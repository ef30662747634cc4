"""What the commands share."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tiebreak.capture.errors import Failure
from tiebreak.server.report.terminal import plain
from tiebreak.server.root import find_root
from tiebreak.server.workspace import Workspace

_MAX_NOTES = 20


def open_workspace(arguments: Namespace) -> Workspace:
    folder = getattr(arguments, "folder", None)
    if folder and not os.path.isdir(folder):
        raise Failure(f"{folder} is not a folder")
    workspace = Workspace(find_root(folder), not arguments.no_cache)
    if getattr(arguments, "inventory", None):
        workspace.inventory_path = Path(arguments.inventory).absolute()
    if getattr(arguments, "baseline", None):
        workspace.baseline_path = Path(arguments.baseline).absolute()
    return workspace


def print_notes(notes: Iterable[str]) -> None:
    listed = list(notes)
    for note in listed[:_MAX_NOTES] if sys.stderr.isatty() else listed:
        print(f"note: {plain(note)}", file=sys.stderr)
    if listed[_MAX_NOTES:] and sys.stderr.isatty():
        print(f"note: and {len(listed) - _MAX_NOTES:,} more; send standard error to a file for all", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Capturing", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
