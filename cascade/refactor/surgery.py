"""Cuts pieces out of a sheet's text, and writes them elsewhere, keeping comments and formatting."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from tiebreak.cascade.scanner import COMMENT, SPACE, find, skip
from tiebreak.cascade.sheet import Place, Sheet

Stretch = tuple[int, int]  # in a sheet's own text

_BREAK = re.compile(r"\r\n?|\n")
_BLANK_LINE = re.compile(r"[ \t]*(?:\r\n?|\n)")
_COMMENT = re.compile(COMMENT)
# A licence or a section's heading is about more than the rule after it.
BANNER = re.compile(r"\A/\*[!#]|([-=*#~_─━═])\1{2}")


class Construct(Struct, frozen=True):
    """A rule or an at-rule with a body."""

    start: int
    brace: int
    end: int

    def prelude(self, text: str) -> str:
        return " ".join(text[self.start : self.brace].split())


def construct(sheet: Sheet, number: int) -> Construct:
    start = sheet.origin(number)
    return Construct(start, find(sheet.text, start, "{"), sheet.end(number))


def around(sheet: Sheet, offset: int) -> list[Construct]:
    """The constructs whose bodies hold this offset, the outermost first."""
    return [each for number in sheet.lineage(offset) if (each := construct(sheet, number)).brace < offset]


def stretch_of(sheet: Sheet, place: Place) -> Stretch:
    start = sheet.offset_of(place) - sheet.offset
    return start, start + place.end - place.start


def with_semicolon(text: str, declaration: Stretch) -> Stretch:
    stop = find(text, declaration[1], ";}")
    is_next = text.startswith(";", stop) and not text[declaration[1] : stop].strip(SPACE)
    return declaration[0], stop + 1 if is_next else declaration[1]


def line_break(text: str) -> str:
    return found[0] if (found := _BREAK.search(text)) else "\n"


def in_style_of(destination: str, text: str) -> str:
    return _BREAK.sub(line_break(destination), text)


def space_before(text: str, offset: int, characters: str = SPACE) -> str:
    start = offset
    while start and text[start - 1] in characters:
        start -= 1
    return text[start:offset]


def breaks_in(text: str) -> int:
    return len(_BREAK.findall(text))


def with_comments(sheet: Sheet, rule: Stretch) -> Stretch:
    """A rule, and the comments that stand directly above it."""
    text, (start, end) = sheet.text, rule
    position = sheet.starts[sheet.lineage(start)[-1]]
    for comment in reversed(list(_COMMENT.finditer(text, position, start))):
        before = space_before(text, comment.start())
        ends_a_line = breaks_in(text[comment.end() : start]) and not breaks_in(before) and comment.start() > len(before)
        if breaks_in(text[comment.end() : start]) > 1 or ends_a_line or BANNER.search(comment[0]):
            break
        start = comment.start()
    return start, end


def tidied(sheet: Sheet, stretches: Iterable[Stretch]) -> list[Stretch]:
    """What to delete so that these go, with any block that they leave empty and any line that they leave blank."""
    text, joined = sheet.text, _joined(sheet.text, stretches)
    while (wider := _joined(text, [_emptied(sheet, each) or each for each in joined])) != joined:
        joined = wider
    return [_with_space(text, *each) for each in joined]


def _joined(text: str, stretches: Iterable[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for start, end in sorted(stretches):
        if joined and start - len(space_before(text, start)) <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined


def _emptied(sheet: Sheet, stretch: Stretch) -> Stretch | None:
    text, (start, end) = sheet.text, stretch
    if not text.endswith("{", 0, start - len(space_before(text, start))):
        return None
    parent = around(sheet, start)[-1]
    is_empty = not text[end : parent.end - 1].strip(SPACE + ";")
    # Even an empty @layer block ranks its layer.
    is_needed = parent.prelude(text).lower().startswith("@layer") or "/*" in parent.prelude(text)
    return (parent.start, parent.end) if is_empty and not is_needed else None


def _with_space(text: str, start: int, end: int) -> Stretch:
    indented = start - len(space_before(text, start, " \t"))
    rest = _BLANK_LINE.match(text, end)
    if rest is None:
        return start, skip(re.compile(r"[ \t]*"), text, end)
    if indented and text[indented - 1] not in "\r\n\ufeff":
        return indented, end
    above = space_before(text, indented)
    is_first = text.endswith("{", 0, indented - len(above)) or indented == len(above)
    blank_below = _BLANK_LINE.match(text, rest.end())
    if blank_below and (is_first or breaks_in(above) > 1):
        return indented, blank_below.end()
    is_last = text[rest.end() : rest.end() + 200].lstrip(SPACE)[:1] in "}"
    if is_last and breaks_in(above) > 1 and (first_break := _BREAK.search(above)):
        return indented - len(above) + first_break.end(), rest.end()
    return indented, rest.end()


def excerpt(text: str, wrappers: Sequence[Construct], pieces: Sequence[Stretch]) -> str:
    """The pieces alone inside the wrappers, each as it is written."""

    def spaced(start: int, inside: str) -> str:
        space = space_before(text, start)
        return (line_break(space) + space_before(text, start, " \t") if breaks_in(space) else space) + inside

    start = pieces[0][0]
    inside = text[start : pieces[0][1]] + "".join(spaced(first, text[first:last]) for first, last in pieces[1:])
    for wrapper in reversed(wrappers):
        inside = text[wrapper.start : wrapper.brace + 1] + spaced(start, inside) + spaced(wrapper.end - 1, "}")
        start = wrapper.start
    return inside


def separator(text: str, offset: int) -> str:
    """The space to put between the rule that starts here and a new one beside it."""
    if not breaks_in(text[max(0, offset - 500) : offset + 500].strip()):
        return line_break(text) if len(text) < 500 and text.endswith("\n") else ""
    is_airy = re.search(r"\}[ \t]*(\r\n?+|\n)[ \t]*[\r\n]", text) or not re.search(r"\}\s*[^\s}]", text)
    return line_break(text) * (2 if is_airy else 1) + space_before(text, offset, " \t")
