"""tiebreak explain"""

import json
import os
import re
from argparse import Namespace

from tiebreak.capture.errors import Failure
from tiebreak.cascade.explain import declarations_at, explain
from tiebreak.cascade.text import Span
from tiebreak.server.report.records import location
from tiebreak.server.report.terminal import Terminal, plain
from tiebreak.server.root import find_root, relative
from tiebreak.server.workspace import Workspace

_MAX_DECLARATIONS = 20


def run(arguments: Namespace) -> bool:
    position = re.fullmatch(r"(.+?):([1-9]\d*)(?::([1-9]\d*))?", arguments.position)
    if position is None or not os.path.isfile(position[1]):
        raise Failure(f"{arguments.position} is not FILE:LINE, with a file that exists")
    workspace = Workspace(root := find_root(position[1]))
    analysis, file, line = workspace.analyse(workspace.tree()), relative(position[1], root), int(position[2]) - 1
    lines = analysis.sources.lines
    start, end = lines(file).offset(line, int(position[3] or 1) - 1), lines(file).offset(line, 1 << 40)
    found = (
        declarations_at(analysis, Span(file, start, start if position[3] else end))
        if line < len(lines(file).starts)
        else []
    )
    if not found:
        raise Failure(f"There is no declaration at {arguments.position}")
    explained = [(declaration, explain(analysis, rule, declaration)) for rule, declaration in found[:_MAX_DECLARATIONS]]
    if arguments.format == "json":
        contests = [
            {
                "declaration": declaration.text,
                "longhands": contest.longhands,
                "subject": contest.subject,
                "competitors": [
                    {
                        "text": c.text,
                        "outcome": c.outcome,
                        "decided_by": c.decided_by,
                        **(location(c.span, lines) if c.span else {}),
                    }
                    for c in contest.competitors
                ],
            }
            for declaration, each in explained
            for contest in each
        ]
        print(json.dumps({"contests": contests}))
        return True
    terminal = Terminal()
    for declaration, each in explained:
        print(terminal.paint("bold", declaration.text) + ("" if each else "\n  The browser drops this declaration."))
        for contest in each:
            print(f"  {plain(contest.heading)}")
            for competitor in contest.competitors:
                where = analysis.sources.where(competitor.span) if competitor.span else "inline"
                verdict = terminal.paint("dim" if competitor.outcome == "loses" else "good", competitor.verdict)
                print(f"  {'→' if competitor.is_asked else ' '} {plain(where)}  {plain(competitor.text)}  {verdict}")
    if more := found[_MAX_DECLARATIONS:]:
        print(f"{len(more):,} more declarations are on this line: give FILE:LINE:COLUMN")
    return True
