"""Picks, for a changed value, the edit that changed it."""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property

from tiebreak.capture.dependence import needs
from tiebreak.capture.inventory import Variant
from tiebreak.capture.snapshot import Shot
from tiebreak.capture.specimen import Specimen, left_of
from tiebreak.capture.suspects import Suspect
from tiebreak.capture.tab import Found
from tiebreak.capture.targets import Target
from tiebreak.cascade.edits import Written
from tiebreak.cascade.logic import NEVER
from tiebreak.cascade.properties import LEFT_TO_RIGHT, is_color, is_inherited, longhands, targets
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import Rule


class Link(IntEnum):
    """How closely an edit is tied to a change."""

    NONE = 0
    LAYOUT = 1  # it is somewhere on the page
    REACHES = 2
    DERIVED = 3  # through currentcolor, em or the like
    INHERITED = 4
    TOKEN = 5
    DIRECT = 6


_Claim = tuple[Suspect, Written, Selector | None]


def _sets(name: str, property_: str) -> bool:
    return not targets(name, LEFT_TO_RIGHT).keys().isdisjoint(targets(property_, LEFT_TO_RIGHT))


def _derives(name: str, property_: str) -> bool:
    sources = (
        ("color", "color-scheme") if is_color(property_) or "shadow" in property_ else ("font-size", "line-height")
    )
    return any(_sets(name, source) for source in sources) or name.split("-")[:2] == property_.split("-")[:2]


class Blame:
    """For one page."""

    def __init__(self, old: Shot, new: Shot, suspects: Sequence[Suspect]) -> None:
        self.old, self.new, self.suspects = old, new, suspects
        self.toggled = new.planner.dependence.toggled
        self.claims: defaultdict[str, list[_Claim]] = defaultdict(list)  # each under one name that it needs
        for suspect in suspects:
            for side in suspect.sides:
                for selector in [b.selector for b in side.holder.branches] if isinstance(side.holder, Rule) else [None]:
                    names = needs(selector)[0] - self.toggled if selector else ()
                    self.claims[max(names, key=len, default="")].append((suspect, side, selector))

    def reaching(self, names: frozenset[str]) -> list[_Claim]:
        filed = (claim for name in sorted(self.claims.keys() & {"", *names}) for claim in self.claims[name])
        return [claim for claim in filed if claim[2] is None or needs(claim[2])[0] - self.toggled <= names]

    @cached_property
    def of_page(self) -> tuple[Suspect | None, Link]:
        """For what nothing reaches: an at-rule, the markup, or an edit that moved the layout."""
        by_layout = [
            s for s, side, _ in self.reaching(self.new.planner.survey.page.names) if not is_color(side.declaration.name)
        ]
        ranked = [*(s for s in self.suspects if s.kind in ("sheet", "markup")), *by_layout, *self.suspects]
        return next(iter(ranked), None), Link.LAYOUT


class Inquiry:
    """For one element."""

    def __init__(self, blame: Blame, target: Target, before: Found, after: Found) -> None:
        self.blame, self.target, self.before, self.found = blame, target, before, after
        self.claims = blame.reaching(after.names | before.names)
        self._memo: dict[tuple[str, str], tuple[Suspect | None, Link]] = {}

    @cached_property
    def specimen(self) -> Specimen:
        return Specimen(self.blame.new, self.target, self.found)

    def _is_own(self, selector: Selector) -> bool:
        box = "::after" if selector.pseudo_element.startswith("::-webkit-") else selector.pseudo_element
        return needs(selector)[1] - self.blame.toggled <= self.found.own and box == (self.target.pseudo or "")

    @cached_property
    def _token_users(self) -> list[tuple[str, bool, set[str]]]:
        """The properties that use tokens here, whether on the element itself, and which tokens."""
        dependence = self.blame.new.planner.dependence
        return [
            (declaration.name, self._is_own(selector), dependence.tokens_behind(declaration.value))
            for rule, selector in dependence.rules_reaching(self.found.names)
            for declaration in rule.declarations
            if "--" in declaration.value
        ]

    def _link(self, name: str, is_own: bool, property_: str) -> Link:
        if _sets(name, property_):
            return (
                Link.DIRECT
                if is_own
                else Link.INHERITED
                if any(map(is_inherited, longhands(property_)))
                else Link.REACHES
            )
        if name.startswith("--"):
            uses = (
                self._link(user, own, property_)
                for user, own, tokens in self._token_users
                if name in tokens and user[:2] != "--"
            )
            return min(max(uses, default=Link.REACHES), Link.TOKEN)
        return Link.DERIVED if _derives(name, property_) else Link.REACHES

    def cause(self, property_: str, variant: Variant) -> tuple[Suspect | None, Link]:
        if (self.before.own, self.before.names, self.before.styles) != (
            self.found.own,
            self.found.names,
            self.found.styles,
        ):
            markup = next((each for each in self.blame.suspects if each.kind == "markup"), None)
            if markup:
                return markup, Link.DIRECT if self.before.own != self.found.own else Link.INHERITED
        if (property_, variant.name) not in self._memo:
            self._memo[property_, variant.name] = self._best(property_, variant)
        return self._memo[property_, variant.name]

    def _best(self, property_: str, variant: Variant) -> tuple[Suspect | None, Link]:
        claims = [claim for claim in self.claims if left_of(claim[1].holder.condition, variant) is not NEVER]
        is_contested = len({suspect.span for suspect, _, _ in claims}) > 1
        best: tuple[tuple[object, ...], Suspect | None, Link] = ((Link.NONE,), None, Link.NONE)
        for suspect, side, selector in claims:
            declaration = side.declaration
            link = self._link(declaration.name, selector is None or self._is_own(selector), property_)
            generations = 0
            if is_contested and selector and link > Link.REACHES:  # names alone cannot tell two edits apart
                match = self.specimen.match(selector, variant)
                generations = match[0] if match else 0
                link = (
                    self._link(declaration.name, self._is_own(selector) and not generations, property_)
                    if match
                    else Link.REACHES
                )
            weight = selector.specificity if selector else (0, 0, 0)
            merit = link, suspect.kind == "declaration", -generations, declaration.important, weight, suspect.span
            if merit > best[0]:
                best = merit, suspect, link
        is_weak = best[2] <= Link.REACHES and any(each.kind == "sheet" for each in self.blame.suspects)
        return self.blame.of_page if best[1] is None or is_weak else best[1:]
