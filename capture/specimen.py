"""A measured element as our own matcher sees it, to ask which rules reach it and which of them wins."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from tiebreak.capture.bench import FORCE, as_document
from tiebreak.capture.inventory import Variant
from tiebreak.capture.snapshot import Shot
from tiebreak.capture.tab import Found
from tiebreak.capture.targets import Target
from tiebreak.cascade.forest import Forest
from tiebreak.cascade.layers import orderings
from tiebreak.cascade.logic import NEVER, Condition, Value, example, given, in_chromium, tests
from tiebreak.cascade.markup import Document
from tiebreak.cascade.matching import Match, Matcher
from tiebreak.cascade.precedence import Candidate, Contender, contests
from tiebreak.cascade.properties import LEFT_TO_RIGHT
from tiebreak.cascade.scripts import Toggle
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.text import Span

_MOUSE: dict[str, Value] = {"hover": "hover", "any-hover": "hover", "pointer": "fine"}


def toggles(variants: Iterable[Variant]) -> frozenset[Toggle]:
    """The classes that variants add."""
    found = set()
    for variant in variants:
        found |= {Toggle(name, "html") for name in (variant.root_class or "").split()}
        found |= {Toggle(name, setting.selector) for setting in variant.set or () for name in setting.classes}
    return frozenset(found)


@lru_cache(maxsize=128)
def matcher_of(document: Document, added: frozenset[Toggle]) -> Matcher:
    return Matcher(Forest([document]), added)


def left_of(condition: Condition, variant: Variant) -> Condition:
    """What a variant leaves open of a condition."""
    return in_chromium(given(condition, _MOUSE | variant.media))


def variant_for(condition: Condition, variants: list[Variant], limit: int) -> Variant | None:
    """A variant in which the condition can hold: one of these, or a new one that is added to them."""
    known = next((variant for variant in variants if left_of(condition, variant) is not NEVER), None)
    values = example(condition)
    if known or values is None or len(variants) >= limit:
        return known
    first = variants[0]
    width, height = int(values.get("width", first.width)), int(values.get("height", first.height))
    touch = values.get("hover") == "none" or values.get("pointer") == "coarse"
    variant = replace(first, width=min(width, 16_384), height=min(height, 16_384), touch=touch)
    variant = replace(variant, color_scheme=values.get("prefers-color-scheme", first.color_scheme))
    variant = replace(variant, name=f"{width}x{height}-{variant.color_scheme}{'-touch' * touch}")
    if left_of(condition, variant) is NEVER:
        return None
    variants.append(variant)
    return variant


class Specimen:
    def __init__(self, shot: Shot, target: Target, found: Found) -> None:
        self.shot, self.target, self.found = shot, target, found
        added = toggles(shot.planner.dependence.variants)
        if target.trees:
            self.document, subject = as_document(target.trees[found.tree])
            self.matcher = Matcher(Forest([self.document]), added)
        else:
            self.document = shot.scene.document
            self.matcher = matcher_of(self.document, added)
            subject = min(self.matcher.select(target.selector), default=-1)
        self.lineage = self.matcher.forest.lineage(subject)

    @property
    def span(self) -> Span | None:
        """Its start tag, if it is written in a page."""
        return self.document.span(self.lineage[0]) if self.lineage and not self.target.trees else None

    def _holds(self, condition: Condition, variant: Variant) -> bool:
        forced = {
            name.removeprefix(FORCE) for at in self.lineage for name in self.matcher.forest.elements[at].attributes
        }
        classes = {toggle.name for toggle in toggles([variant])}
        values: dict[str, Value] = {}
        for name in (test.variable for test in tests(condition) if test.variable[0] in ":."):
            word = name[1:].partition(" ")[0]
            values[name] = word in (classes if name[0] == "." else forced)
            if word == "focus":
                values[name] = len(forced & {"focus-within", "focus", "focus-visible"})
        return left_of(given(condition, values), variant) is not NEVER

    def match(self, selector: Selector, variant: Variant) -> tuple[int, Match] | None:
        """How many generations up the selector first matches, and how."""
        matches = [
            (match, where)
            for match, where in self.matcher.matches(selector).items()
            if self._holds(match.state, variant)
        ]
        found = ((up, match) for up, at in enumerate(self.lineage) for match, where in matches if at in where)
        return next(found, None)

    def winner(self, longhand: str, variant: Variant) -> Contender | None:
        candidates = []
        for rule, selector in self.shot.planner.dependence.rules_reaching(self.found.names):
            match = selector.pseudo_element == (self.target.pseudo or "") and self.match(selector, variant)
            if match and match[0] == 0:
                candidates += [Candidate(rule, each, match[1]) for each in rule.branches if each.selector == selector]
        for ordering in orderings(self.shot.scene.page.cascade):
            if self._holds(ordering.condition, variant):
                ranked = contests(candidates, {longhand}, ordering, self.shot.scene.sheets, LEFT_TO_RIGHT)
                return next((each for each in ranked.get(longhand, ()) if self._holds(each.condition, variant)), None)
        return None
