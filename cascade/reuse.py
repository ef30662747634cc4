"""Lets a parse take over the blocks of an earlier revision of its sheet, at any depth."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from tiebreak.cascade.sheet import Anchor, Block, Sheet, Surroundings
from tiebreak.cascade.text import common_ends, common_length

_LOOK_AHEAD = 32  # blocks
_START = attrgetter("place.start")


class Earlier:
    """Gives each block once at most, and in their old order: a rule that has passed another must count as new."""

    def __init__(self, sheet: Sheet, text: str) -> None:
        self.sheet, self.text = sheet, text
        self._tail = len(text) - common_ends(sheet.text, text)[1]  # nothing has changed from here on
        self._growth = len(text) - len(sheet.text)
        self._next = 0

    def unchanged(self, position: int, around: Surroundings) -> tuple[list[Block], list[int], int] | None:
        """The old blocks that stand from here on, with where each now starts, and where they end."""
        old = self.sheet
        first = next((number for number in self._near(position) if self._stands(number, position, around)), None)
        if first is None:
            return None
        start = old.starts[first]
        limit = min(start + common_length(old.text, start, self.text, position), self._end_of_run(first))
        last = old.last_sibling(first, limit)  # which the edit may be in
        self._next, end = (last, old.starts[last]) if last > first else (old.after(first), old.end(first))
        starts, shift = old.starts[first : self._next], position - start
        return old.blocks[first : self._next], [each + shift for each in starts] if shift else starts, end + shift

    def anchor(self, start: int) -> Anchor | None:
        """That of an edited block with the same prelude. What is inside it refers to it, and so can be kept."""
        old, was = self.sheet, start - self._growth
        if start >= self._tail:
            numbers = [each for each in [bisect_right(old.starts, was) - 1] if each >= self._next]
        else:  # not those in the tail, which will be found as they are
            numbers = [each for each in self._near(start) if old.starts[each] + self._growth < self._tail]
        for number in numbers:
            if old.holds_any(number) and self.text.startswith(old.opening(number), start):
                self._next = number + 1
                return old.blocks[number].anchor
        return None

    def _near(self, position: int) -> range:
        starts = self.sheet.starts
        if position < self._tail:
            return range(self._next, min(self._next + _LOOK_AHEAD, len(starts)))
        number = bisect_left(starts, position - self._growth, self._next)
        return range(number, min(number + 1, len(starts)))

    def _stands(self, number: int, position: int, around: Surroundings) -> bool:
        block = self.sheet.blocks[number]
        if block.around != around or not self.text.startswith(self.sheet.text_of(number), position):
            return False
        was, now = self.sheet.end(number), position + block.size
        following = self.sheet.text[was : was + 1]
        is_ended_alike = following not in "}" or following == self.text[now : now + 1]  # as its holder or the text ends
        return is_ended_alike and (number == 0) == (position == 0)  # only the first can start with a BOM

    def _end_of_run(self, number: int) -> int:
        """Where its holder ends, or next has a declaration of its own."""
        old = self.sheet
        if (holder := old.holder(number)) < 0:
            return len(old.text)
        origin = old.origin(holder)
        for rule in old.blocks[holder].rules:
            at = bisect_left(rule.declarations, old.starts[number] - origin, key=_START)
            if at < len(rule.declarations):
                return origin + rule.declarations[at].place.start
        return old.end(holder)
