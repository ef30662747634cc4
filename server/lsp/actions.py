"""Quick fixes and code lenses."""

from collections.abc import Iterator, Sequence

from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.findings import Finding
from tiebreak.cascade.text import Span, counted
from tiebreak.server.drift import CODE as DRIFT
from tiebreak.server.lsp.diagnostics import diagnostic
from tiebreak.server.lsp.folder import Folder
from tiebreak.server.lsp.refactoring import Action, refactorings, wanted_kind
from tiebreak.server.remote_sheets import local_copies

_MARKABLE = ("order-sensitive", "dead-declaration", "redeclared-selector")


def _command(title: str, name: str, *arguments: object) -> Action:
    return {"title": title, "kind": "quickfix", "command": {"title": title, "command": name, "arguments": arguments}}


def _static_fixes(folder: Folder, analysis: Analysis, finding: Finding) -> Iterator[Action]:
    uri, text_of = folder.documents.uri_of(finding.span.file), analysis.sources.text
    if finding.code == "remote-sheet" and folder.client.preferences.trusted:
        url = finding.identities[0]
        yield _command("Download a copy for the project", "tiebreak.downloadSheet", uri, url)
        for path in local_copies(folder.analyst.tree, url):
            yield _command(f"Use {path} in its place", "tiebreak.mapSheet", uri, url, path)
    elif finding.code in _MARKABLE:
        text, start = text_of(finding.span.file), finding.span.start
        before = text[text.rfind("\n", 0, start) + 1 : start]
        gap = " " if before.strip() else ("\r\n" if "\r\n" in text else "\n") + before
        edit = {
            "range": folder.documents.range(Span(finding.span.file, start, start), text_of),
            "newText": f"/* tiebreak: intended */{gap}",
        }
        yield {"title": "Mark as intended", "kind": "quickfix", "edit": {"changes": {uri: [edit]}}}


async def code_actions(folder: Folder, span: Span, only: Sequence[str] | None, is_asked: bool) -> list[Action]:
    has_fixes = wanted_kind(["quickfix"], only) is not None

    def ask(analysis: Analysis) -> list[Action]:
        near = folder.analyst.board.findings_at(span)[:10] if has_fixes else []
        fixes = [
            {**action, "diagnostics": [diagnostic(finding, folder.documents, analysis.sources.text)]}
            for finding in near
            for action in _static_fixes(folder, analysis, finding)
        ]
        offered = refactorings(folder, analysis, span, only, is_asked)
        return sorted([*offered, *fixes], key=lambda action: ("disabled" in action, action["kind"] != "quickfix"))

    actions = await folder.analyst.ask(ask)
    drifted = [
        (each, group) for each, group in folder.findings_in(span.file) if each.code == DRIFT and each.span.touches(span)
    ]
    if drifted and has_fixes:
        title = "Re-record the baseline" if folder.workspace.baseline_path.exists() else "Record a baseline"
        diagnostics = [diagnostic(each, folder.documents, group.text) for each, group in drifted]
        actions.insert(
            0,
            {
                **_command(title, "tiebreak.recordBaseline", folder.documents.uri_of(span.file)),
                "diagnostics": diagnostics,
            },
        )
    return actions


def code_lenses(folder: Folder, path: str) -> list[Action]:
    lenses = []
    for finding, group in folder.findings_in(path):
        if finding.code == DRIFT and finding.details:
            title = f"{counted(finding.details['elements'], 'element')} changed"
            arguments = [folder.documents.uri_of(path), finding.details["cause"]]
            command = {"title": title, "command": "tiebreak.showChanges", "arguments": arguments}
            lenses.append({"range": folder.documents.range(finding.span, group.text), "command": command})
    return lenses
