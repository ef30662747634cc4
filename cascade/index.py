"""A project's rules by selector, and the contests between them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import filterfalse
from operator import attrgetter

from tiebreak.cascade.layers import Cascade, Ordering, orderings
from tiebreak.cascade.matching import Match
from tiebreak.cascade.overlap import SelectorIndex, covers
from tiebreak.cascade.precedence import Candidate
from tiebreak.cascade.properties import LEFT_TO_RIGHT, Flow, targets
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import Block, Branch, Keyframes, Rule, Sheet

_IS_IMPORTANT = attrgetter("important")


@lru_cache(maxsize=65536)
def _footprint(names: tuple[str, ...], flow: Flow) -> tuple[frozenset[str], frozenset[str]]:
    once: set[str] = set()
    twice: set[str] = set()
    for name in names:
        twice.update(once.intersection(targets(name, flow)))
        once.update(targets(name, flow))
    return frozenset(once), frozenset(twice)


class Changes:
    """What came and went between two revisions."""

    def __init__(self) -> None:
        self.blocks_added: list[Block] = []
        self.blocks_removed: list[Block] = []
        self.touched: dict[Selector, None] = {}
        self.selectors_added: list[Selector] = []
        self.selectors_removed: list[Selector] = []


class Index:
    def __init__(self) -> None:
        self.sheets: dict[str, Sheet] = {}
        self.rules: dict[Selector, list[tuple[Rule, Branch]]] = {}
        self.keyframes: defaultdict[str, list[Keyframes]] = defaultdict(list)
        self.selectors = SelectorIndex()
        self.cascades: dict[Cascade, list[Ordering]] = {}
        self.is_layered = False
        self._footprints: dict[Rule, tuple[frozenset[str], frozenset[str]]] = {}  # in the usual flow
        self._important: dict[Selector, list[tuple[Rule, Branch]]] = {}  # of `rules`, those with an !important
        self._loading: dict[str, list[Cascade]] = {}
        self._loaded: dict[frozenset[Cascade], frozenset[str]] = {}
        self._distinct: dict[object, list[Ordering]] = {}

    def set_cascades(self, cascades: Iterable[Cascade]) -> bool:
        """Returns whether they differ from the last ones."""
        distinct = list(dict.fromkeys(cascades))
        if distinct == list(self.cascades):
            return False
        self.cascades = {cascade: list(orderings(cascade)) for cascade in distinct}
        self.is_layered = any(cascade.mentions for cascade in distinct)
        self._loading, self._loaded, self._distinct = defaultdict(list), {}, {}
        for cascade in distinct:
            for sheet in {load.sheet for load in cascade.loads}:
                self._loading[sheet].append(cascade)
        return True

    def set_sheets(self, sheets: Mapping[str, Sheet]) -> Changes:
        changes = Changes()
        for key in {**self.sheets, **sheets}:
            old, new = (each[key].blocks if key in each else [] for each in (self.sheets, sheets))
            if old is not new:
                before, after = set(old), set(new)
                changes.blocks_removed += filterfalse(after.__contains__, old)
                changes.blocks_added += filterfalse(before.__contains__, new)
        self.sheets = dict(sheets)
        for block in changes.blocks_added:
            for rule in block.rules:
                self._footprints[rule] = self.footprint(rule)
                is_important = any(map(_IS_IMPORTANT, rule.declarations))
                for branch in rule.branches:
                    if is_important:
                        self._important.setdefault(branch.selector, []).append((rule, branch))
                    changes.touched[branch.selector] = None
                    if branch.selector not in self.rules:
                        changes.selectors_added.append(branch.selector)
                    self.rules.setdefault(branch.selector, []).append((rule, branch))
            for keyframes in block.keyframes:
                self.keyframes[keyframes.name].append(keyframes)
        for block in changes.blocks_removed:
            self._remove(block, changes)
        self.selectors.add(changes.selectors_added)
        return changes

    def _remove(self, block: Block, changes: Changes) -> None:
        for rule in block.rules:
            del self._footprints[rule]
            for branch in rule.branches:
                if left := [each for each in self._important.pop(branch.selector, ()) if each[0] is not rule]:
                    self._important[branch.selector] = left
                changes.touched[branch.selector] = None
                self.rules[branch.selector].remove((rule, branch))
                if not self.rules[branch.selector]:
                    del self.rules[branch.selector]
                    self.selectors.remove(branch.selector)
                    changes.selectors_removed.append(branch.selector)
        for keyframes in block.keyframes:
            self.keyframes[keyframes.name].remove(keyframes)

    def footprint(self, rule: Rule, flow: Flow = LEFT_TO_RIGHT) -> tuple[frozenset[str], frozenset[str]]:
        """The physical longhands that a rule names, and those that it names more than once."""
        if flow == LEFT_TO_RIGHT and (known := self._footprints.get(rule)):
            return known
        return _footprint(tuple([each.name for each in rule.declarations]), flow)

    def candidates(self, matches: Iterable[Match]) -> list[Candidate]:
        return [Candidate(rule, branch, match) for match in matches for rule, branch in self.rules[match.selector]]

    def candidates_for(
        self, selector: Selector, longhands: frozenset[str], flow: Flow, with_weaker: bool = True
    ) -> list[Candidate]:
        """The selector's rules, then others that set any of these longhands on every element that it matches."""
        found = self.candidates([Match(selector, proximity=0) if selector.scope else Match(selector)])
        lighter = None if with_weaker or self.is_layered else self._important
        for wide in self.selectors.maybe_wider(selector, lighter):
            rules = lighter[wide] if lighter and wide.specificity < selector.specificity else self.rules[wide]
            rules = [each for each in rules if not longhands.isdisjoint(self.footprint(each[0], flow)[0])]
            if rules and covers(wide, selector):
                found += [Candidate(rule, branch, Match(wide)) for rule, branch in rules]
        return found

    def sheets_loaded_by(self, cascades: frozenset[Cascade]) -> frozenset[str]:
        if cascades not in self._loaded:
            self._loaded[cascades] = frozenset(load.sheet for cascade in cascades for load in cascade.loads)
        return self._loaded[cascades]

    def orderings(self, sheets: frozenset[str], among: frozenset[Cascade] | None = None) -> list[Ordering]:
        """One ordering for each different way in which pages load these sheets."""
        if (sheets, among) not in self._distinct:
            distinct: dict[object, Ordering] = {}
            for ordering in self._orderings_loading(sheets, among):
                loads = sorted(entry for sheet in sheets for entry in ordering.loads.get(sheet, ()))
                shape = tuple((load.sheet, load.condition, load.at_rules) for _, load in loads)
                distinct.setdefault(ordering if ordering.mentions else shape, ordering)
            self._distinct[sheets, among] = list(distinct.values())
        return self._distinct[sheets, among]

    def _orderings_loading(self, sheets: frozenset[str], among: frozenset[Cascade] | None) -> Iterator[Ordering]:
        for cascade in dict.fromkeys(cascade for sheet in sorted(sheets) for cascade in self._loading.get(sheet, ())):
            if among is None or cascade in among:
                yield from self.cascades[cascade]


def sheets_of(candidates: Iterable[Candidate]) -> frozenset[str]:
    return frozenset([candidate.rule.place.anchor.sheet for candidate in candidates])
