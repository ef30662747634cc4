"""Keeps the findings of a capture or a report on their lines while the user types."""

from collections.abc import Iterable

from msgspec.structs import replace

from tiebreak.cascade.findings import Finding
from tiebreak.cascade.text import Span, common_ends
from tiebreak.server.lsp.documents import TextOf


class Tracked:
    def __init__(self, findings: Iterable[Finding] = (), text_of: TextOf = lambda path: "") -> None:
        self.findings = list(findings)
        files = {finding.span.file for finding in self.findings}
        files |= {each.span.file for finding in self.findings for each in finding.related}
        self.texts = {file: text_of(file) for file in files}

    def text(self, path: str) -> str:
        return self.texts[path]

    def follow(self, path: str, text: str) -> bool:
        """Moves spans with the text around them, and drops those whose text is gone. False if none is in this file."""
        old = self.texts.get(path, text)
        if old == text:
            return False
        self.texts[path] = text
        head, tail = common_ends(old, text)
        growth, end = len(text) - len(old), len(old) - tail

        def moved(span: Span) -> Span | None:
            if span.file != path or span.end <= head:
                return span
            if span.start >= end:
                return Span(path, span.start + growth, span.end + growth)
            if span.start < head and end <= span.end and "\n" not in text[head : end + growth]:
                return Span(path, span.start, span.end + growth)
            return _found_again(old, text, span)

        self.findings = [
            replace(
                finding, span=span, related=tuple(replace(r, span=at) for r in finding.related if (at := moved(r.span)))
            )
            for finding in self.findings
            if (span := moved(finding.span))
        ]
        return True


def _found_again(old: str, new: str, span: Span) -> Span | None:
    """After changes on both sides of a span: the one place that has it with the same surroundings."""
    start = max(0, span.start - 40)
    passage = old[start : span.end + 40]
    at = new.find(passage) - start
    return Span(span.file, span.start + at, span.end + at) if old.count(passage) == new.count(passage) == 1 else None
