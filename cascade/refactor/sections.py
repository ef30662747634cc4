"""Where a sheet changes its subject, going by its section comments and its families of selectors."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from tiebreak.cascade.refactor.surgery import BANNER, breaks_in, space_before, with_comments
from tiebreak.cascade.scanner import COMMENT, skip
from tiebreak.cascade.sheet import Block, Sheet
from tiebreak.cascade.syntax import BETWEEN_BLOCKS

MAX_PARTS = 30
_CHARACTERS_A_PART = 25_000
_NEAR = 8  # blocks
_COMMENT = re.compile(COMMENT)
_FAMILY = re.compile(r"[^\W_]+(?:-[^\W_]*\d+)?", re.A)


class _Cut(Struct, frozen=True):
    offset: int
    merit: float  # above 1 at a section comment


def _families(blocks: Iterable[Block]) -> Counter[str]:
    """`.card`, `.card-title` and `.card__body` are one family."""
    firsts = (
        next((s.name for compound in branch.selector.compounds for s in compound if s.kind in ".#"), "")
        for block in blocks
        for rule in block.rules
        for branch in rule.branches[:1]
    )
    return Counter(found[0].lower() for name in firsts if (found := _FAMILY.search(name)))


def _section_comment(sheet: Sheet, start: int, end: int) -> re.Match[str] | None:
    """The first comment here that is a banner, or that has a line to itself and a blank one under it."""
    for comment in _COMMENT.finditer(sheet.text, start, end):
        below = breaks_in(sheet.text[comment.end() : skip(re.compile(r"\s*"), sheet.text, comment.end())])
        starts_a_line = comment.start() == 0 or breaks_in(space_before(sheet.text, comment.start()))
        is_heading = BANNER.search(comment[0]) or below > 1
        if starts_a_line and is_heading and not comment[0].startswith(("/*!", "/*#")):
            return comment
    return None


def _cut_before(sheet: Sheet, number: int) -> tuple[int, re.Match[str] | None] | None:
    """The start of the line above which a block and its comments can be cut off, and its section comment."""
    start = sheet.starts[number]
    body = sheet.origin(number)
    comment = _section_comment(sheet, start, body)
    offset = comment.start() if comment else with_comments(sheet, (body, body))[0]
    offset -= len(space_before(sheet.text, offset, " \t"))
    follows_a_rule = sheet.text.endswith("}", 0, start)
    return (offset, comment) if follows_a_rule and body < len(sheet.text) and sheet.text[offset - 1] in "\r\n" else None


def cut_above(sheet: Sheet, start: int, end: int) -> int | None:
    """For the top-level rule that starts in this stretch, if one does."""
    number = sheet.lineage(start)[0]
    found = start <= sheet.origin(number) <= end and _cut_before(sheet, number)
    return found[0] if found else None


def _cuts(sheet: Sheet) -> Iterator[_Cut]:
    numbers = sheet.children()
    families = [set(_families(sheet.with_contents(number))) for number in numbers]
    for at, number in enumerate(numbers):
        for offset, comment in filter(None, [_cut_before(sheet, number)]):
            above = set[str]().union(*families[max(0, at - _NEAR) : at])
            below = set[str]().union(*families[at : at + _NEAR])
            goes_on = not families[at].isdisjoint(families[at - 1])
            novelty = len(above ^ below) / max(1, len(above | below)) / (4 if goes_on else 1)
            yield _Cut(offset, novelty + (0 if comment is None else 2 + bool(BANNER.search(comment[0]))))


def proposed_cuts(sheet: Sheet, parts: int | None = None) -> list[int]:
    """Its sections, if it has a few. Otherwise the best cut near each of some evenly spaced places."""
    cuts = list(_cuts(sheet))
    for least in (3, 2) if parts is None else ():
        if 0 < len(sections := [each.offset for each in cuts if each.merit >= least]) < MAX_PARTS:
            return sections
    parts = parts or max(2, min(20, len(sheet.text) // _CHARACTERS_A_PART))
    size, chosen = len(sheet.text) / parts, set()
    for ideal in (size * number for number in range(1, parts)):
        near = [each for each in cuts if abs(each.offset - ideal) < size * 0.45]
        near = (
            near
            or sorted((each for each in cuts if each.offset not in chosen), key=lambda c: abs(c.offset - ideal))[:1]
        )
        chosen |= (
            {max(near, key=lambda each: each.merit - abs(each.offset - ideal) / size / 2).offset} if near else set()
        )
    return sorted(chosen)


def heading(sheet: Sheet, start: int, end: int) -> str:
    """A few words for a stretch, fit for a file's name: from its section comment, or else its largest family."""
    top = sheet.end(0) if start == 0 and sheet.blocks[0].at_keyword == "charset" else start
    if comment := _section_comment(sheet, top, min(end, skip(BETWEEN_BLOCKS, sheet.text, top))):
        plain = unicodedata.normalize("NFKD", comment[0]).encode("ascii", "ignore").decode().lower()
        lines = (re.findall(r"[a-z][a-z\d]*", line) for line in plain.splitlines())
        if words := next(filter(None, lines), None):
            return "-".join(words[:3])[:40]
    first, last = (bisect_right(sheet.starts, offset) - 1 for offset in (start, end))
    blocks = sheet.blocks[first : last + (end == len(sheet.text))]
    return next((name[:40] for name, _ in _families(blocks).most_common(1)), "")
