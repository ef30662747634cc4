"""broken-file and past-limit: what keeps a file from being analysed as its author meant it."""

import re
from collections.abc import Iterator

from tiebreak.cascade.checks.draft import Draft
from tiebreak.cascade.findings import Flaw
from tiebreak.cascade.scanner import comments, find, skip
from tiebreak.cascade.sheet import Place, Sheet
from tiebreak.cascade.syntax import BETWEEN_BLOCKS
from tiebreak.cascade.text import Span, conflict_marker

CODE = "broken-file"


def past_limit(place: Place | Span, why: str) -> Draft:
    return Draft("past-limit", "error", f"Not analysed: {why}", place)


def report(flaw: Flaw) -> Draft:
    if flaw.kind == "conflict":
        return Draft(CODE, "error", "A merge conflict is not resolved", flaw.span)
    if flaw.kind == "cut short":
        message = f"The file ends inside this {flaw.detail}: it is cut short, or the {flaw.detail} is never closed"
        return Draft(CODE, "warning", message, flaw.span, (), (flaw.detail,))
    return past_limit(flaw.span, flaw.detail)


def unfinished(sheet: Sheet) -> tuple[str, int] | None:
    """The comment, rule, statement or stray text that a sheet ends inside, and where that starts."""
    number = sheet.lineage(len(sheet.text))[0]
    block, origin = sheet.blocks[number], sheet.starts[number]
    text, start = sheet.text_of(number), block.lead
    if start == len(text):
        is_open = skip(BETWEEN_BLOCKS, text + "a", 0) > start
        return ("comment", len(sheet.text) - len(comments(text)[-1])) if is_open else None
    stop = find(text, start, "{;" if block.at_keyword else "{")
    if stop < len(text):
        # A body may be most of the sheet, so the search for its end starts at its last block.
        last = sheet.last_sibling(number + 1, len(sheet.text)) if sheet.holds_any(number) else None
        rest = stop + 1 if last is None else sheet.starts[last] - origin
        is_closed = text[stop] == ";" or find(text, rest, "}") < len(text)
        return None if is_closed else ("rule", origin + start)
    return "statement" if block.at_keyword else "rule" if re.search(r"\w", text[start:]) else "text", origin + start


def sheet_flaws(sheet: Sheet) -> Iterator[Flaw]:
    """A last statement needs no semicolon, and a stray one after the last rule does no harm."""
    if marker := conflict_marker(sheet.text):
        yield Flaw("conflict", Span(sheet.file, *marker))
    elif (ending := unfinished(sheet)) and ending[0] in ("comment", "rule"):
        kind, start = ending
        opening = re.split(r"[{\r\n]", sheet.text[start : start + 100], maxsplit=1)[0].rstrip()
        yield Flaw("cut short", Span(sheet.file, start, start + len(opening)), kind)
