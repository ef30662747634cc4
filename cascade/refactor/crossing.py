"""What stands in the way of moving declarations from one place in the cascade to another."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from weakref import WeakKeyDictionary

from msgspec import Struct

from tiebreak.cascade.layers import Load
from tiebreak.cascade.linker import Page
from tiebreak.cascade.logic import both, implies, negate
from tiebreak.cascade.overlap import covers
from tiebreak.cascade.refactor.patches import DOUBTFUL, SAFE, Safety, worst
from tiebreak.cascade.refactor.rivalry import can_meet, disputed, reach, weight
from tiebreak.cascade.refactor.surgery import Stretch
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import Branch, Declaration, Place, Rule, Sheet
from tiebreak.cascade.text import shorten

Claim = tuple[Rule, Declaration]
_PROPERTY = re.compile(r"([\w-]+)\s*:")
# At-rules that style no element. Any other that we could not read may stand for anything, as @tailwind does.
_INERT = re.compile(
    r"@(-\w+-)?(font-|page|counter-style|view-transition|viewport|property|keyframes|position-try|function|custom-)",
    re.I,
)
_FOREIGN_BOX = re.compile(r"::-(moz|ms|o)-|:-\w+-(input-)?placeholder\b(?!-)", re.I)


class _Contents(Struct):
    """A sheet's rules by weight, in source order, and the blocks that hold what we could not read."""

    rules: defaultdict[object, list[tuple[int, Rule, Branch, str]]]  # each with its `_needed`
    unread: list[int]


_contents: WeakKeyDictionary[Sheet, _Contents] = WeakKeyDictionary()


def _needed(selector: Selector) -> str:
    """A class that its subject needs, if any."""
    return next((each.name for each in selector.compounds[-1] if each.kind == "."), "")


def _contents_of(sheet: Sheet) -> _Contents:
    if sheet not in _contents:
        found = _contents[sheet] = _Contents(defaultdict(list), [])
        for number, (start, block) in enumerate(zip(sheet.starts, sheet.blocks, strict=True)):
            found.unread += [number] * (block.skipped is not None)
            for rule in block.rules:
                for branch in rule.branches:
                    found.rules[weight(branch.selector)].append(
                        (start + block.lead, rule, branch, _needed(branch.selector))
                    )
    return _contents[sheet]


class _Leg(Struct, frozen=True):
    """The part of one sheet that a move passes."""

    own: Load
    load: Load
    stretch: Stretch


class Move:
    """Some declarations, about to leave a stretch of their sheet."""

    def __init__(
        self, workshop: Workshop, sheet: Sheet, origin: Stretch, claims: Sequence[Claim], passing: Container[Rule] = ()
    ) -> None:
        """`passing` are rules that they are meant to pass."""
        self.workshop, self.sheet, self.origin, self.claims, self.passing = workshop, sheet, origin, claims, passing
        self._reach = frozenset().union(*(reach(declaration.name) for _, declaration in claims))
        self._crossed: dict[tuple[_Leg, Safety], Safety] = {}

    @cached_property
    def _branches(self) -> dict[object, list[tuple[Rule, Branch]]]:
        found = defaultdict(list)
        for rule in dict.fromkeys(rule for rule, _ in self.claims):
            for branch in rule.branches:
                found[weight(branch.selector)].append((rule, branch))
        return found

    @cached_property
    def _neighbours(self) -> set[str]:
        """The classes that their known elements can have, or that a wider or a narrower selector needs."""
        if not self.workshop.tolerance:  # the first doubt ends the search
            return set()
        own = {branch.selector for rule, _ in self.claims for branch in rule.branches}
        index = self.workshop.analysis.index.selectors
        kin = own.union(*map(index.maybe_wider, own), *map(index.maybe_narrower, own))
        return {""}.union(*map(self.workshop.classes_beside, own), map(_needed, kin))

    def to(self, sheet: Sheet, offset: int) -> Safety:
        safety = SAFE
        for each in self._steps(sheet, offset):
            if isinstance(each, _Leg) and (each, safety) not in self._crossed:
                self._crossed[each, safety] = self._cross(each, safety)
            safety = worst(safety, self._crossed[each, safety] if isinstance(each, _Leg) else each)
            if safety.risk > self.workshop.tolerance:
                break
        return safety

    def arrival(self, sheet: Sheet) -> Safety:
        """Of being in another sheet, whatever they pass on the way."""
        return worst(*(each for each in self._steps(sheet, 0) if isinstance(each, Safety)))

    def _steps(self, sheet: Sheet, offset: int) -> Iterator[_Leg | Safety]:
        start, end = self.origin
        if sheet is self.sheet:  # however often and however it is loaded, it is passed in its own order
            load = Load(sheet.key, ())
            yield _Leg(load, load, (offset, start) if offset <= start else (end, offset))
            return
        yield Safety(self._bond(sheet))
        for page in self.workshop.pages_loading(self.sheet.key, sheet.key):
            loads = page.cascade.loads
            here, there = ([at for at, load in enumerate(loads) if load.sheet == s.key] for s in (self.sheet, sheet))
            if not here or not there:
                yield self._presence(page, *((self.sheet, sheet) if here else (sheet, self.sheet)))
            elif here[1:] or there[1:]:
                yield Safety(f"{page.name} loads {(self.sheet if here[1:] else sheet).file} more than once")
            else:
                yield from self._steps_on(page, here[0], there[0], offset)

    def _steps_on(self, page: Page, here: int, there: int, offset: int) -> Iterator[_Leg | Safety]:
        loads, sheets = page.cascade.loads, self.workshop.analysis.index.sheets
        own, other = loads[here], loads[there]
        if (own.condition, own.layer) != (other.condition, other.layer):
            yield Safety(f"{page.name} loads the two sheets under different conditions or in different layers")
        first, last = sorted((here, there))
        yield from (
            Safety(f"{shorten(url, 100)} loads between them, and its rules are not known")
            for at, url in page.gaps
            if first < at <= last
        )
        own, is_forward = Load("", (), own.condition, (), own.layer), here < there
        for at in range(here, there + 1) if is_forward else range(here, there - 1, -1):
            load, length = loads[at], len(sheets[loads[at].sheet].text)
            ends = {here: self.origin[is_forward], there: offset}
            stretch = ends[at] if at == first else 0, ends[at] if at == last else length
            yield _Leg(own, Load(load.sheet, (), load.condition, (), load.layer), stretch)

    def _bond(self, sheet: Sheet) -> str:
        """What ties these declarations to the sheet that they are in."""
        if module := next((each.file for each in (self.sheet, sheet) if each.file.lower().endswith(".module.css")), ""):
            return f"the names in {module} are local to it"
        for rule, declaration in self.claims:
            scope = rule.branches[0].selector.scope
            while scope and scope.roots:
                scope = scope.outer
            if scope:
                return "an @scope with no selector depends on where its sheet is"
            if posixpath.dirname(sheet.file) != posixpath.dirname(self.sheet.file):
                if token := self.workshop.relative_token(declaration):
                    return f"the relative URL in {token} would be read from another folder"
        return ""

    def _presence(self, page: Page, loaded: Sheet, lacking: Sheet) -> Safety:
        """The page would gain or lose the declarations."""
        selectors = {branch.selector for rule, _ in self.claims for branch in rule.branches}
        if page.kind == "page" and not any(self.workshop.elements(each, page.cascade) for each in selectors):
            return DOUBTFUL
        if page.kind == "alone":
            return Safety(f"no known page loads both {loaded.file} and {lacking.file}")
        return Safety(f"{page.name} loads {loaded.file} but not {lacking.file}")

    def _cross(self, leg: _Leg, safety: Safety) -> Safety:
        """`safety` is that of the way so far."""
        sheet, (low, high) = self.workshop.analysis.index.sheets[leg.load.sheet], leg.stretch
        if unread := self._unread(sheet, low, high):
            return Safety(unread)
        floor = next((sheet.starts[n] for n in sheet.lineage(low) if sheet.blocks[n].rules), low)
        classes = self._neighbours
        for key, mine in self._branches.items():
            entries = _contents_of(sheet).rules.get(key, [])
            first, last = (bisect_left(entries, at, key=itemgetter(0)) for at in (floor, high))
            for start, rule, branch, needed in entries[first:last]:
                if needed not in classes and safety.is_doubtful:
                    continue  # only evidence of meeting would be worse
                for other in rule.declarations if rule not in self.passing else ():
                    if low <= start + other.place.start < high and not self._reach.isdisjoint(reach(other.name)):
                        for own_rule, own_branch in mine:
                            found = self._against(leg, own_rule, own_branch, rule, branch, other, safety)
                            if (safety := found or safety).risk > self.workshop.tolerance:
                                return safety
        return safety

    def _against(
        self, leg: _Leg, own: Rule, own_branch: Branch, rule: Rule, branch: Branch, other: Declaration, known: Safety
    ) -> Safety | None:
        """None unless passing this declaration is worse than what is known already."""
        mine, theirs = own_branch.selector, branch.selector
        shared = self.workshop.shared_element(mine, theirs, self.sheet.key) if self.workshop.tolerance else None
        is_evident = shared is not None or covers(mine, theirs) or covers(theirs, mine)
        if (known.is_doubtful and not is_evident) or leg.own.layer + own.layer != leg.load.layer + rule.layer:
            return None
        longhands = (disputed(declaration, other) for holder, declaration in self.claims if holder is own)
        longhand = next(filter(None, longhands), None)
        if longhand is None or not can_meet(mine, theirs):
            return None
        if implies(both(leg.own.condition, own.condition), negate(both(leg.load.condition, rule.condition))):
            return None
        if not is_evident:
            return DOUBTFUL
        analysis = self.workshop.analysis
        subject = "the same elements" if shared is None else analysis.element(shared)[0]
        where = self.workshop.where(other.place)
        return Safety(f"{shorten(branch.text)} ({where}) is in the way: both set {longhand} on {subject}")

    def _unread(self, sheet: Sheet, low: int, high: int) -> str:
        """Names a rule that we could not read, if another browser or a build step may make it a rival."""
        has_box = any(branch.selector.pseudo_element for rule, _ in self.claims for branch in rule.branches)
        for number in _contents_of(sheet).unread:
            block = sheet.blocks[number]
            start, end, prelude = sheet.origin(number), sheet.end(number), block.skipped or ""
            if not low <= start < high or _INERT.match(prelude) or (_FOREIGN_BOX.search(prelude) and not has_box):
                continue
            names = _PROPERTY.findall(sheet.text, start + len(prelude), end)
            is_statement = prelude.startswith("@") and not names
            if is_statement or any(not self._reach.isdisjoint(reach(name.lower())) for name in names):
                where = self.workshop.where(Place(block.anchor, 0, 0))
                return f"{shorten(prelude)} ({where}) is in the way: Chromium drops it, but it may apply elsewhere"
        return ""
