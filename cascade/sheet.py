"""A parsed stylesheet. Offsets inside a block count from its rule, so an edit leaves other blocks as they are."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from tiebreak.cascade.grammar import is_surely_valid
from tiebreak.cascade.logic import ALWAYS, Condition
from tiebreak.cascade.scanner import find
from tiebreak.cascade.selector_parser import Context
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.shorthands import expand
from tiebreak.cascade.text import Span

LayerPath = tuple[str, ...]
ANONYMOUS = "\0"  # starts the made-up name of a layer that has none


class Anchor(Struct, frozen=True, eq=False, gc=False):
    """Stands for one block of a sheet, wherever edits move it."""

    sheet: str
    number: int  # no other has the same


class Place(Struct, frozen=True, gc=False):
    anchor: Anchor
    start: int
    end: int


class Declaration(Struct, frozen=True, eq=False, gc=False):
    name: str
    value: str
    important: bool
    place: Place
    intended: bool = False  # a comment says that it overrides, or is overridden, on purpose
    folder: str = ""  # what its url() is relative to

    @property
    def longhands(self) -> dict[str, str]:
        return expand(self.name, self.value, self.folder)

    @property
    def is_surely_valid(self) -> bool:
        return is_surely_valid(self.name, self.value)

    @property
    def text(self) -> str:
        return f"{self.name}: {self.value}{' !important' * self.important}"


class Branch(Struct, frozen=True, gc=False):
    """One selector of a rule's list."""

    selector: Selector
    text: str
    place: Place


class Rule(Struct, frozen=True, eq=False, gc=False):
    branches: tuple[Branch, ...]
    declarations: tuple[Declaration, ...]
    condition: Condition
    at_rules: tuple[str, ...]  # the preludes around it, as written
    layer: LayerPath
    place: Place
    has_selector: bool = True  # false for declarations directly inside a nested at-rule
    intended: bool = False
    at_rule_place: Place | None = None  # the prelude of the nearest at-rule around it

    @property
    def selector_place(self) -> Place:
        first = self.branches[0].place
        return Place(first.anchor, first.start, self.branches[-1].place.end)


class Keyframes(Struct, frozen=True, eq=False):
    name: str
    is_prefixed: bool
    frames: tuple[tuple[str, Declaration], ...]
    condition: Condition
    layer: LayerPath
    place: Place
    intended: bool


class Import(Struct, frozen=True):
    url: str
    condition: Condition
    at_rules: tuple[str, ...]
    layer: LayerPath
    place: Place


class LayerMention(Struct, frozen=True):
    """A statement or block that names a layer. The first one fixes the layer's rank."""

    layer: LayerPath
    condition: Condition
    is_statement: bool


class Surroundings(Struct, frozen=True, gc=False):
    """All that a block's meaning takes from the blocks that hold it."""

    context: Context
    branches: tuple[Branch, ...] = ()  # what bare declarations here apply to
    condition: Condition = ALWAYS
    at_rules: tuple[str, ...] = ()
    layer: LayerPath = ()
    intended: bool = False
    depth: int = 0
    at_rule_place: Place | None = None


class Block(Struct, frozen=True, eq=False, gc=False):
    """A rule or a statement, with the space and comments before it.

    Its size includes the blocks that it holds, but its other fields do not.
    """

    anchor: Anchor
    around: Surroundings
    size: int
    lead: int  # the length of that space and those comments
    at_keyword: str
    rules: tuple[Rule, ...]
    keyframes: tuple[Keyframes, ...]
    links: tuple[Import | LayerMention, ...]
    refusal: tuple[Place, str] | None  # it is past a limit, and so not analysed
    skipped: str | None  # the prelude of an @font-face or the like, or of a rule that we could not read


class Sheet:
    """The text of a file, or of a <style> element that starts at `offset` in its file.

    Its blocks are numbered as they start, so each is followed by those that it holds.
    """

    def __init__(self, key: str, file: str, offset: int, text: str, blocks: list[Block], starts: list[int]) -> None:
        self.key, self.file, self.offset, self.text = key, file, offset, text
        self.blocks, self.starts = blocks, starts

    @cached_property
    def _start_of(self) -> dict[Anchor, int]:
        return {block.anchor: start + block.lead for block, start in zip(self.blocks, self.starts, strict=True)}

    @cached_property
    def _depths(self) -> bytes:
        return bytes([block.around.depth for block in self.blocks])

    @property
    def ending(self) -> str:
        """From the start of its last block."""
        return self.text[self.starts[-1] :]

    @property
    def rules(self) -> Iterator[Rule]:
        return (rule for block in self.blocks for rule in block.rules)

    @cached_property
    def links(self) -> list[Import | LayerMention]:
        """Layer mentions, and the imports that come early enough to count."""
        links: list[Import | LayerMention] = []
        may_import = True
        for number, block in enumerate(self.blocks):
            if block.links:
                links += [link for link in block.links if may_import or isinstance(link, LayerMention)]
            if may_import and block.at_keyword not in ("import", "charset"):
                is_statement = block.at_keyword == "layer" and not self.text.endswith("}", 0, self.end(number))
                after_import = any(isinstance(link, Import) for link in links)
                may_import = not (block.rules or block.at_keyword) or (is_statement and not after_import)
        return links

    def offset_of(self, place: Place) -> int:
        return self.offset + self._start_of[place.anchor] + place.start

    def span(self, place: Place) -> Span:
        start = self.offset + self._start_of[place.anchor]
        return Span(self.file, start + place.start, start + place.end)

    def number_of(self, place: Place) -> int:
        return bisect_right(self.starts, self._start_of[place.anchor]) - 1

    def origin(self, number: int) -> int:
        """Where a block's rule starts, past the space and comments before it."""
        return self.starts[number] + self.blocks[number].lead

    def end(self, number: int) -> int:
        return self.starts[number] + self.blocks[number].size

    def text_of(self, number: int) -> str:
        return self.text[self.starts[number] : self.end(number)]

    def opening(self, number: int) -> str:
        """A block's prelude and its brace."""
        start = self.origin(number)
        return self.text[start : find(self.text, start, "{") + 1]

    def after(self, number: int) -> int:
        """The first block that follows this one and all that it holds."""
        return bisect_left(self.starts, self.end(number), number + 1)

    def holds_any(self, number: int) -> bool:
        return number + 1 < len(self.starts) and self.starts[number + 1] < self.end(number)

    def with_contents(self, number: int) -> list[Block]:
        return self.blocks[number : self.after(number)]

    def holder(self, number: int) -> int:
        """-1 at the top level."""
        depth = self.blocks[number].around.depth
        return self._depths.rfind(depth - 1, 0, number) if depth else -1

    def children(self, holder: int = -1) -> list[int]:
        """The blocks directly inside one, or those at the top level."""
        depths = self._depths
        depth, end = (depths[holder] + 1, self.after(holder)) if holder >= 0 else (0, len(depths))
        return [number for number in range(holder + 1, end) if depths[number] == depth]

    def last_sibling(self, number: int, before: int) -> int:
        """Of the blocks from this one on that are as deep, the last that starts before an offset. Else -1."""
        return self._depths.rfind(self._depths[number], number, bisect_left(self.starts, before))

    def lineage(self, offset: int) -> list[int]:
        """The blocks that hold an offset in the sheet's own text, the outermost first. The end is in the last."""
        offset = max(0, min(offset, len(self.text) - 1))
        found, number = [], bisect_right(self.starts, offset) - 1
        while number >= 0:
            found += [number] * (offset < self.end(number) or not self.text)
            number = self.holder(number)
        return found[::-1]

    def rules_mentioning(self, word: str) -> Iterator[Rule]:
        """Quicker than looking at every declaration."""
        for block, start in zip(self.blocks, self.starts, strict=True):
            if block.rules and self.text.find(word, start, start + block.size) >= 0:
                yield from block.rules

    def rules_between(self, start: int, end: int) -> list[Rule]:
        """The rules of the blocks that touch a stretch of the file."""
        first, last = (bisect_right(self.starts, offset - self.offset) for offset in (start - 1, end))
        numbers = [*self.lineage(start - 1 - self.offset), *range(first, last)]
        return [rule for number in dict.fromkeys(numbers) for rule in self.blocks[number].rules]
