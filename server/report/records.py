"""Findings and changes in their JSON form, with lines and columns from 1. Every output format starts from these."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tiebreak.cascade.findings import Finding
from tiebreak.cascade.text import Lines, Span

if TYPE_CHECKING:
    from tiebreak.server.monitor import Outcome

LinesOf = Callable[[str], Lines]
Record = dict[str, Any]
_CONTEXT = 60  # characters of a long line to keep on each side


def location(span: Span, lines: LinesOf) -> Record:
    index = lines(span.file)
    (line, column), (end_line, end_column) = index.position(span.start), index.position(span.end)
    return {
        "file": span.file,
        "line": line + 1,
        "column": column + 1,
        "end_line": end_line + 1,
        "end_column": end_column + 1,
    }


def excerpt(span: Span, lines: LinesOf) -> list[str]:
    """The span's first line, as the text before the span, in it, and after it."""
    index = lines(span.file)
    first, last = index.bounds(index.number(span.start) - 1)
    end = min(span.end, last, span.start + 2 * _CONTEXT)
    before = "…" * (span.start - first > _CONTEXT) + index.text[max(first, span.start - _CONTEXT) : span.start]
    return [
        before,
        index.text[span.start : end],
        index.text[end : min(last, end + _CONTEXT)] + "…" * (last - end > _CONTEXT),
    ]


def finding_record(finding: Finding, lines: LinesOf) -> Record:
    related = [
        {
            **location(each.span, lines),
            "message": each.message,
            **({"decided_by": each.decided_by} if each.decided_by else {}),
        }
        for each in finding.related
    ]
    about = {"code": finding.code, "severity": finding.severity, "message": finding.message}
    where = {**location(finding.span, lines), "excerpt": excerpt(finding.span, lines)}
    return {**about, **where, "related": related, **(finding.details or {})}


def diff_record(outcome: "Outcome") -> Record:
    lines = outcome.current.site.sources.lines
    changes, causes = [], []
    for cause in sorted(outcome.drift.causes.values(), key=lambda each: each.span or Span("", 0, 0)):
        where = location(cause.span, lines) if cause.span else None
        leading = set(map(id, cause.leading))
        for change in cause.changes:
            values = {"variants": list(change.variants), "before": change.before, "after": change.after}
            subject = {"page": change.page, "element": change.element, "property": change.property}
            changes.append({**subject, **values, "cause": where, "ripple": id(change) not in leading})
        shown = excerpt(cause.span, lines) if cause.span else ["", "", ""]
        causes.append({"cause": where, "edit": cause.what, "message": cause.message, "excerpt": shown})
    unmeasured = [{**location(each.span, lines), "reason": each.reason} for each in outcome.drift.unmeasured]
    summary = {"summary": outcome.summary, "notes": list(outcome.current.notes())}
    return {"changes": changes, "unmeasured": unmeasured, "causes": causes, **summary}
