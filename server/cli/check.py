"""tiebreak check"""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from tiebreak.capture.errors import Failure
from tiebreak.server.cache import Cache
from tiebreak.server.report.formats import has_warnings, render
from tiebreak.server.report.terminal import plain
from tiebreak.server.root import find_root, is_inside, relative


def run(arguments: Namespace) -> bool:
    if missing := [path for path in arguments.paths if not os.path.exists(path)]:
        raise Failure(f"{missing[0]} does not exist")
    paths = [os.path.realpath(path) for path in arguments.paths]
    root = find_root(os.path.commonpath(paths) if paths and all(map(os.path.isdir, paths)) else next(iter(paths), None))
    if outside := [path for path in paths if not is_inside(path, root)]:
        raise Failure(f"{outside[0]} is not in the project at {root}")
    prefixes = tuple(f"{relative(path, root)}/".removeprefix("./") for path in paths) or ("",)

    def is_wanted(file: str) -> bool:
        return f"{file}/".startswith(prefixes)

    if arguments.accept and (arguments.fix or arguments.diff):
        raise Failure("--accept cannot be combined with --fix or --diff: fix first, then accept what is left")
    if arguments.accept:
        print(_accept(root, is_wanted))
        return True
    more = {}
    if arguments.fix or arguments.diff:
        more["fixed"] = _fix(arguments, root, is_wanted, [relative(path, root) for path in paths])
        if arguments.diff:
            return not more["fixed"]["files"]
    result = Cache(root, not arguments.no_cache).read_if_fresh("check") or _check(root, not arguments.no_cache)
    records = [each for each in result["findings"] if is_wanted(each["file"])]
    if output := render(records, arguments.format, root, {"accepted": result["accepted"], **more}):
        print(output)
    if more:
        print(more["fixed"]["summary"], file=sys.stdout if arguments.format == "text" else sys.stderr)
    return not has_warnings(records)


def _fix(arguments: Namespace, root: str, is_wanted: Callable[[str], bool], named: list[str]) -> dict[str, Any]:
    from tiebreak.server.cli.proposals import carry_out, print_diff
    from tiebreak.server.fixing import plan_fixes
    from tiebreak.server.workspace import Workspace

    workspace = Workspace(root, not arguments.no_cache)
    fixes = plan_fixes(workspace, is_wanted, named, arguments.known_markup)
    record = {"files": list(fixes.proposal.texts), "removed": fixes.removed, "merged": fixes.merged}
    record["bytes"], lines = fixes.saved_bytes, [fixes.summary(is_done=not arguments.diff)]
    if arguments.diff:
        print_diff(fixes.proposal)
        print(*map(plain, lines + fixes.notes), sep="\n", file=sys.stderr)
    elif fixes.proposal.texts:
        lines.append(carry_out(fixes.proposal, workspace))
    return record | {"summary": "\n".join(map(plain, lines + fixes.notes))}


def _check(root: str, use_cache: bool) -> dict[str, Any]:
    from tiebreak.server.report.records import finding_record
    from tiebreak.server.workspace import Workspace

    workspace = Workspace(root, use_cache)
    tree = workspace.tree()
    analysis = workspace.analyse(tree)
    findings = workspace.findings(analysis, tree)
    records = [finding_record(each, analysis.sources.lines) for each in workspace.unaccepted(findings)]
    result = {"findings": records, "accepted": len(findings) - len(records)}
    workspace.cache.write_with_stamps("check", tree.stamps | workspace.stamps, result)
    return result


def _accept(root: str, is_wanted: Callable[[str], bool]) -> str:
    from tiebreak.capture.storage import write_atomically
    from tiebreak.cascade.text import counted
    from tiebreak.server.accepted import accepted_text
    from tiebreak.server.workspace import Workspace

    workspace = Workspace(root)
    tree = workspace.tree()
    findings = [
        each
        for each in workspace.findings(workspace.analyse(tree), tree)
        if each.identities and is_wanted(each.span.file)
    ]
    kept = {file: codes for file, codes in workspace.accepted.findings.items() if not is_wanted(file)}
    write_atomically(workspace.root / workspace.settings.accepted, accepted_text(findings, kept).encode())
    return f"Accepted {counted(len(findings), 'finding')} in {workspace.settings.accepted}"
