"""A refactoring, and the changes to text that carry it out."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct

from tiebreak.cascade.refactor.surgery import Stretch, tidied
from tiebreak.cascade.sheet import Sheet
from tiebreak.cascade.text import Span


class Patch(Struct, frozen=True, order=True):
    span: Span
    text: str


class Safety(Struct, frozen=True):
    """With neither an obstacle nor a doubt, an edit changes no winner in any markup."""

    obstacle: str = ""  # why it cannot be made
    is_doubtful: bool = False  # it is safe only for the markup that we know

    @property
    def risk(self) -> int:
        return 2 if self.obstacle else int(self.is_doubtful)


SAFE, DOUBTFUL = Safety(), Safety(is_doubtful=True)


def worst(*verdicts: Safety) -> Safety:
    return max(verdicts, key=lambda each: each.risk, default=SAFE)


class Refactoring(Struct, frozen=True):
    kind: str  # "remove", "merge", "move" or "revive"
    what: str
    safety: Safety = SAFE
    cuts: tuple[tuple[Sheet, Stretch], ...] = ()
    insertions: tuple[Patch, ...] = ()

    @property
    def title(self) -> str:
        return self.what + " (safe only for the known markup)" * (self.safety == DOUBTFUL)


def patch(sheet: Sheet, start: int, end: int, text: str) -> Patch:
    """The offsets are in the sheet's own text."""
    return Patch(Span(sheet.file, sheet.offset + start, sheet.offset + end), text)


def patches(refactorings: Iterable[Refactoring]) -> list[Patch]:
    """For refactorings that touch different rules. Together they may empty a block that none empties alone."""
    found: list[Patch] = []
    cuts: defaultdict[Sheet, list[Stretch]] = defaultdict(list)
    for each in refactorings:
        found += each.insertions
        for sheet, stretch in each.cuts:
            cuts[sheet].append(stretch)
    found += [patch(sheet, *each, "") for sheet, stretches in cuts.items() for each in tidied(sheet, stretches)]
    return sorted(found, key=lambda each: each.span)


def applied(changes: Iterable[Patch], text_of: Callable[[str], str]) -> dict[str, str]:
    """The new text of each file that the patches touch."""
    by_file: defaultdict[str, list[Patch]] = defaultdict(list)
    for each in sorted(changes, key=lambda each: each.span):
        by_file[each.span.file].append(each)
    texts = {}
    for file, own in by_file.items():
        text, pieces, position = text_of(file), list[str](), 0
        for each in own:
            pieces += text[position : each.span.start], each.text
            position = each.span.end
        texts[file] = "".join([*pieces, text[position:]])
    return texts
