"""Refactorings as code actions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.refactor.fixes import refactorings_at
from tiebreak.cascade.refactor.patches import Refactoring, patches
from tiebreak.cascade.refactor.sections import cut_above
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.text import Span
from tiebreak.server.lsp.diagnostics import diagnostic
from tiebreak.server.lsp.folder import Folder

Action = dict[str, Any]
_REWRITE = ("quickfix", "refactor.rewrite")
_KINDS = {"remove": _REWRITE, "merge": _REWRITE, "revive": ("quickfix", "refactor.move"), "move": ("refactor.move",)}
KINDS = ["quickfix", "refactor.rewrite", "refactor.move", "refactor.extract"]


def wanted_kind(kinds: Sequence[str], only: Sequence[str] | None) -> str | None:
    """The first of an action's kinds that the client asks for."""
    return next((kind for kind in kinds if not only or any(f"{kind}.".startswith(f"{o}.") for o in only)), None)


def _action(folder: Folder, analysis: Analysis, refactoring: Refactoring) -> Action:
    if reason := refactoring.safety.obstacle:
        is_shown = folder.client.can("text_document.code_action.disabled_support")
        return {
            "title": refactoring.title + f" (not possible: {reason})" * (not is_shown),
            "disabled": {"reason": reason},
        }
    changes = defaultdict(list)
    for each in patches([refactoring]):
        edit = {"range": folder.documents.range(each.span, analysis.sources.text), "newText": each.text}
        changes[folder.documents.uri_of(each.span.file)].append(edit)
    return {"title": refactoring.title, "edit": {"changes": changes}}


def refactorings(
    folder: Folder, analysis: Analysis, span: Span, only: Sequence[str] | None, is_asked: bool
) -> Iterator[Action]:
    """What resolves no finding is offered only when asked for, so that no light bulb sits on every rule."""
    with_moves = is_asked and wanted_kind(_KINDS["move"], only) is not None
    for place, refactoring in refactorings_at(Workshop(analysis), span, with_moves):
        if kind := wanted_kind(_KINDS[refactoring.kind], only):
            action, at = _action(folder, analysis, refactoring), analysis.placement.span(place)
            resolved = [each for each in folder.analyst.board.findings_at(at) if each.span == at]
            diagnostics = [diagnostic(each, folder.documents, analysis.sources.text) for each in resolved]
            yield {**action, "kind": kind, **({"diagnostics": diagnostics} if diagnostics else {})}
    sheet = analysis.index.sheets.get(span.file)
    if sheet and is_asked and folder.client.preferences.trusted and wanted_kind(["refactor.extract"], only):
        if (offset := cut_above(sheet, span.start, span.end)) is not None:
            arguments = [folder.documents.uri_of(span.file), analysis.sources.lines(span.file).number(offset)]
            title = "Split the sheet above this rule"
            command = {"title": title, "command": "tiebreak.split", "arguments": arguments}
            yield {"title": title, "kind": "refactor.extract", "command": command}
