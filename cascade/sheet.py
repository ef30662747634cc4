"""A parsed stylesheet. Offsets inside a block count from its start, so an edit leaves other blocks as they are."""

from bisect import bisect_right
from functools import cached_property

from msgspec import Struct

from tiebreak.cascade.grammar import is_surely_valid
from tiebreak.cascade.logic import Condition
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.shorthands import expand
from tiebreak.cascade.text import Span

LayerPath = tuple[str, ...]
ANONYMOUS = "\0"  # starts the made-up name of a layer that has none


class Anchor(Struct, frozen=True, eq=False, gc=False):
    """Stands for one top-level block of a sheet, wherever edits move it."""

    sheet: str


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
        return Place(self.place.anchor, self.branches[0].place.start, self.branches[-1].place.end)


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


class Block(Struct, frozen=True, eq=False):
    """A top-level rule or statement, with the space and comments before it."""

    anchor: Anchor
    text: str
    at_keyword: str
    rules: tuple[Rule, ...]
    keyframes: tuple[Keyframes, ...] = ()
    links: tuple[Import | LayerMention, ...] = ()
    refusals: tuple[tuple[Place, str], ...] = ()  # what is past a limit, and so not analysed
    skipped: tuple[tuple[Place, str], ...] = ()  # @font-face and the like, and rules that we could not read, by prelude


class Sheet:
    """The text of a file, or of a <style> element that starts at `offset` in its file."""

    def __init__(self, key: str, file: str, offset: int, text: str, blocks: list[Block], starts: list[int]) -> None:
        self.key, self.file, self.offset, self.text = key, file, offset, text
        self.blocks, self.starts = blocks, starts

    @cached_property
    def _start_of(self) -> dict[Anchor, int]:
        return dict(zip([block.anchor for block in self.blocks], self.starts, strict=True))

    @cached_property
    def links(self) -> list[Import | LayerMention]:
        """Layer mentions, and the imports that come early enough to count."""
        links: list[Import | LayerMention] = []
        may_import = True
        for block in self.blocks:
            if block.links:
                links += [link for link in block.links if may_import or isinstance(link, LayerMention)]
            if may_import and block.at_keyword not in ("import", "charset"):
                is_statement = block.at_keyword == "layer" and not block.text.endswith("}")
                after_import = any(isinstance(link, Import) for link in links)
                may_import = not (block.rules or block.at_keyword) or (is_statement and not after_import)
        return links

    def offset_of(self, place: Place) -> int:
        return self.offset + self._start_of[place.anchor] + place.start

    def span(self, place: Place) -> Span:
        start = self.offset + self._start_of[place.anchor]
        return Span(self.file, start + place.start, start + place.end)

    def block_at(self, offset: int) -> Block:
        """The offset is in the sheet's own text."""
        return self.blocks[bisect_right(self.starts, offset) - 1]

    def rules_between(self, start: int, end: int) -> list[Rule]:
        """The rules of the top-level blocks that touch a stretch of the file."""
        first, last = (bisect_right(self.starts, offset - self.offset) for offset in (start - 1, end))
        return [rule for block in self.blocks[max(0, first - 1) : last] for rule in block.rules]
