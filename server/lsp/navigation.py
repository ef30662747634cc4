"""Definition and references, across files, for selectors and custom properties."""

import re
from typing import Any

from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.explain import branches_at, declared, token_sites
from tiebreak.cascade.text import Span
from tiebreak.server.lsp.folder import Folder

_TOKEN = re.compile(r"(?<![\w.#-])--[\w-]+")


def _sites(analysis: Analysis, span: Span, with_uses: bool, with_definitions: bool) -> list[Span]:
    for branch in branches_at(analysis, span):
        return [analysis.placement.shown(each.place) for _, each in declared(analysis, branch.selector)]
    for token in _TOKEN.finditer(analysis.sources.text(span.file), max(0, span.start - 200), span.start + 200):
        if token.start() <= span.start <= token.end():
            return token_sites(analysis, token[0], with_uses, with_definitions)
    return []


async def locations(folder: Folder, span: Span, with_uses: bool, with_definitions: bool = True) -> list[dict[str, Any]]:
    def ask(analysis: Analysis) -> list[dict[str, Any]]:
        return [
            folder.documents.location(each, analysis.sources.text)
            for each in _sites(analysis, span, with_uses, with_definitions)
        ]

    return await folder.analyst.ask(ask)
