"""tiebreak split"""

import os
import re
import shlex
from argparse import Namespace

from tiebreak.capture.errors import Failure
from tiebreak.cascade.text import counted
from tiebreak.server.cli.proposals import carry_out, print_diff
from tiebreak.server.report.terminal import plain
from tiebreak.server.root import find_root, is_inside, relative
from tiebreak.server.sheet_split import Splitter
from tiebreak.server.workspace import Workspace


def run(arguments: Namespace) -> bool:
    if not os.path.isfile(arguments.file):
        raise Failure(f"{arguments.file} is not a file")
    if arguments.at is not None and not re.fullmatch(r"\s*\d{1,9}(\s*,\s*\d{1,9})*\s*", arguments.at):
        raise Failure(f"--at takes line numbers with commas between them, not {arguments.at!r}")
    if arguments.parts is not None and not 1 < arguments.parts <= 1_000:
        raise Failure("--parts takes a number from 2 to 1,000")
    workspace = Workspace(root := find_root(arguments.file), not arguments.no_cache)
    folder = arguments.into and relative(arguments.into, root)
    if folder and (not is_inside(os.path.realpath(arguments.into), root) or re.search(r"(\A|/)\.[^/]", folder)):
        raise Failure(f"{arguments.into} must be inside the project, and not in a dot folder")
    splitter = Splitter(workspace, relative(arguments.file, root))
    lines = (
        sorted({int(each) for each in arguments.at.split(",")}) if arguments.at else splitter.propose(arguments.parts)
    )
    if not lines:
        raise Failure(f"{arguments.file} has no line between two top-level rules to cut at")
    plan = splitter.plan(lines, "" if folder == "." else folder)
    if arguments.diff:
        print_diff(plan.proposal)
        return True
    proof = carry_out(plan.proposal, workspace) if arguments.at else ""
    last = splitter.lines.number(len(splitter.sheet.text.rstrip()))
    for first, following, part in zip([1, *lines], [*lines, last + 1], plan.parts, strict=True):
        print(f"{f'{first}-{following - 1}':>13}  {plain(part)}")
    if arguments.at:
        print(plain(f"Split {plan.summary}"), proof, sep="\n")
        return True
    command = ["tiebreak", "split", arguments.file, "--at", ",".join(map(str, lines))]
    command += ["--into", arguments.into] * bool(arguments.into)
    print(
        f"Nothing was written. To cut it into these {counted(len(plan.parts), 'part')}:\n  {plain(shlex.join(command))}"
    )
    return True
