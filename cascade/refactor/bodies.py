"""The inside of a rule's braces as a list of items, so that one rule's can be written into another's."""

import re
from collections.abc import Sequence

from msgspec import Struct

from tiebreak.cascade.refactor.patches import Patch, patch
from tiebreak.cascade.refactor.surgery import Construct, breaks_in, in_style_of, line_break, space_before
from tiebreak.cascade.scanner import COMMENT, SPACE, find, skip
from tiebreak.cascade.sheet import Sheet

_SPACES = re.compile(r"[ \t\n\r\f]*")
_COMMENT = re.compile(COMMENT)


class Item(Struct, frozen=True):
    """A declaration, a comment or a nested rule."""

    start: int
    text: str
    space: str  # before it
    is_open: bool = False  # a declaration with no semicolon

    @property
    def is_comment(self) -> bool:
        return self.text.startswith("/*")

    @property
    def closed(self) -> str:
        return self.text + ";" * self.is_open

    @property
    def is_movable(self) -> bool:
        """False if it ends in an unclosed string or an escape, which would swallow what is put after it."""
        return not self.is_open or find(self.closed, 0, ";") == len(self.text)


def items(text: str, start: int, end: int) -> list[Item]:
    found = []
    while (first := skip(_SPACES, text, start)) < end:
        is_open = False
        if comment := _COMMENT.match(text, first):
            last = comment.end()
        else:
            stop = find(text, first, ";}" if text.startswith("--", first) else ";{}")
            is_open = text[stop] == "}"
            last = find(text, stop + 1, "}") + 1 if text[stop] == "{" else stop + 1
            last = stop - len(space_before(text, stop)) if is_open else last
        found.append(Item(first, text[first:last], text[start:first], is_open))
        start = last
    return found


def inserted(sheet: Sheet, rule: Construct, new: Sequence[Item], at_end: bool) -> list[Patch]:
    """Puts items at the start or the end of a rule, laid out as that rule's own are."""
    text, own = sheet.text, items(sheet.text, rule.brace + 1, rule.end - 1)
    spaces = [each.space for each in own]
    if lined := [space for space in spaces if breaks_in(space)]:
        gap = line_break(text) + space_before(lined[0], len(lined[0]), " \t")
    elif not own and breaks_in(text[rule.brace : rule.end]):
        gap = line_break(text) + space_before(text, rule.start, " \t") + "  "
    else:
        gap = " " if any(spaces) or text[rule.brace - 1] in SPACE else ""
    pieces = []
    for number, each in enumerate(new):
        ends_a_line = number and each.is_comment and not breaks_in(each.space)
        blank_line = line_break(text) * bool(number and breaks_in(gap) and breaks_in(each.space) > 1)
        pieces += [each.space if ends_a_line else blank_line + gap, in_style_of(text, each.closed)]
    if not own:
        return [patch(sheet, rule.brace + 1, rule.brace + 1, "".join(pieces))] * bool(new)
    if not at_end:
        # A comment on the line of the brace is about the rule, and stays there.
        heading = own[0] if own[0].is_comment and breaks_in(gap) and not breaks_in(own[0].space) else None
        at = heading.start + len(heading.text) if heading else rule.brace + 1
        pieces = [*pieces[1:], gap] if not own[0].space and not heading else pieces
        return [patch(sheet, at, at, "".join(pieces))] * bool(new)
    at, added = own[-1].start + len(own[-1].text), "".join(pieces)
    if own[-1].is_open:
        added = ";" + (added[:-1] if new and new[-1].closed.endswith(";") else added)
    return [patch(sheet, at, at, added)] * bool(new)
