"""The `tiebreak` command. Each subcommand's module is imported only when it runs, to start quickly."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from tiebreak.capture.errors import Failure
from tiebreak.server import __version__
from tiebreak.server.report.formats import FORMATS
from tiebreak.server.report.terminal import plain

CLEAN, FOUND, FAILED = 0, 1, 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tiebreak",
        description="Shows where source order picks the winner in a CSS cascade, and what an edit changed.",
        epilog="Exit status: 0 clean, 1 warnings or drift, 2 could not do the job.",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, about: str, takes_folder: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about)
        added.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")
        if takes_folder:
            added.add_argument("folder", nargs="?", help="the project (default: the current folder)")
        return added

    command("lsp", "run the language server on stdio").add_argument("--stdio", action="store_true", help="the default")

    check = command("check", "list static findings; needs no browser")
    check.add_argument(
        "paths", nargs="*", metavar="PATH", help="report on these only; the whole project still competes"
    )
    check.add_argument("--format", choices=FORMATS, default="text")
    check.add_argument("--accept", action="store_true", help="record today's findings, so that only new ones count")
    check.add_argument("--fix", action="store_true", help="make the safe edits, once the browser shows no change")
    check.add_argument("--diff", action="store_true", help="print the safe edits, and write nothing")
    check.add_argument("--known-markup", action="store_true", help="also edits that are safe only for the known markup")

    explain = command("explain", "show who competes with a declaration, who wins and why")
    explain.add_argument("position", metavar="FILE:LINE[:COLUMN]")
    explain.add_argument("--format", choices=("text", "json"), default="text")

    init = command("init", "write an inventory for this project", takes_folder=True)
    init.add_argument("--update", action="store_true", help="add to the inventory, keeping all that is in it")

    snapshot = command("snapshot", "capture computed styles, and check or record the baseline", takes_folder=True)
    mode = snapshot.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="compare with the baseline (the default)")
    mode.add_argument("--write-baseline", action="store_true", help="record the baseline")
    snapshot.add_argument("--dump", metavar="FILE", help="write every value as JSON")
    snapshot.add_argument("--variants", metavar="A,B", help="capture only these variants")
    snapshot.add_argument("--swap-rule", metavar="SELECTOR", help="swap its first two rules in memory, as a self-test")
    snapshot.add_argument("--baseline", metavar="FILE")

    diff = command("diff", "show what the working tree changes in the browser, against a git revision")
    diff.add_argument("revision", nargs="?", default="HEAD", metavar="REV")
    diff.add_argument("--format", choices=("text", "json", "html"), default="text")
    diff.add_argument("--output", "-o", metavar="FILE", help="write here instead of standard output")

    shifts = command("shifts", "place layout shifts from test output on their source lines")
    shifts.add_argument(
        "reports", nargs="*", metavar="REPORT", help="files, or - for standard input (default: find them)"
    )
    shifts.add_argument("--format", choices=FORMATS, default="text")
    shifts.add_argument("--record", metavar="PAGE", help="load this page with its scripts on, and record its shifts")
    shifts.add_argument("--budget", type=float, metavar="SCORE", help="fail above this score, instead of on any shift")

    order = command("order", "say which sheets must load before which, and which are free")
    order.add_argument(
        "paths", nargs="*", metavar="FILE", help="the pairs that one sheet is in, or those among several"
    )
    order.add_argument("--format", choices=("text", "json", "dot", "mermaid"), default="text")

    split = command("split", "cut a sheet into parts, relink its pages, and prove that nothing changed")
    split.add_argument("file", metavar="FILE")
    cuts = split.add_mutually_exclusive_group()
    cuts.add_argument("--at", metavar="N,N...", help="the first line of each new part (default: propose some)")
    cuts.add_argument("--parts", type=int, metavar="N", help="how many parts to propose")
    split.add_argument("--into", metavar="FOLDER", help="where the parts go (default: beside the sheet)")
    split.add_argument("--diff", action="store_true", help="print the edits, and write nothing")

    for each in (init, snapshot, diff):
        each.add_argument("--inventory", metavar="FILE")
    for each in (snapshot, diff, shifts):
        each.add_argument("--origin", metavar="URL", help="a server on this machine that renders the pages")

    command("install-browser", "download Playwright's Chromium, if no browser is installed")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if arguments.version:
        print(f"tiebreak {__version__}", flush=True)
        return CLEAN
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return FAILED
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Under PYTHONUNBUFFERED, Python's own stream drops the rest of a write that a signal has cut short.
        sys.stdout = open(sys.stdout.fileno(), "w", 1, "utf-8", "replace", closefd=False)  # noqa: SIM115
    # Parsing makes millions of objects and hardly any cycles, so collections would only cost time.
    gc.set_threshold(0)
    sys.setswitchinterval(0.0001)  # so that the editor and the browser are answered promptly while a thread is busy
    try:
        module = import_module(f"tiebreak.server.cli.{arguments.command.replace('-', '_')}")
        is_clean = module.run(arguments)
        if not sys.stdout.closed:
            sys.stdout.flush()
    except Failure as failure:
        print(f"tiebreak: {plain(str(failure))}", file=sys.stderr)
        return FAILED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FOUND
    except KeyboardInterrupt:
        return FAILED
    except Exception:  # Python's own status of 1 would read as "found something"
        sys.excepthook(*sys.exc_info())
        return FAILED
    return CLEAN if is_clean else FOUND


def run_and_exit() -> None:
    """Leaves without freeing each object in turn, which can take a tenth of a run."""
    status = main()
    sys.stderr.flush()
    os._exit(status)
