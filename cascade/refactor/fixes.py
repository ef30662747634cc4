"""The refactorings at a position, and the safe ones in a whole project."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from msgspec.structs import replace

from tiebreak.cascade.checks import dead_declaration, redeclared_selector
from tiebreak.cascade.checks.draft import Draft
from tiebreak.cascade.refactor.merge import merge, twins
from tiebreak.cascade.refactor.patches import Refactoring
from tiebreak.cascade.refactor.relocation import relocations
from tiebreak.cascade.refactor.removal import removal
from tiebreak.cascade.refactor.revival import revival
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.sheet import Declaration, Place, Rule
from tiebreak.cascade.text import Span

_MAX_AT_ONCE = 10  # rules or declarations, as on a minified line
Fix = tuple[Refactoring, Rule]  # with the rule that it takes declarations from


def _touching(workshop: Workshop, span: Span) -> Iterator[tuple[Rule, Declaration | None]]:
    """Selectors, as a rule with no declaration, and declarations."""

    def touches(place: Place) -> bool:
        return workshop.analysis.placement.span(place).touches(span)

    for sheet in (each for each in workshop.analysis.index.sheets.values() if each.file == span.file):
        for rule in sheet.rules_between(span.start, span.end):
            if touches(rule.place):
                yield from [(rule, None)] * (rule.has_selector and touches(rule.selector_place))
                yield from ((rule, each) for each in rule.declarations if touches(each.place))


def _best_merge(workshop: Workshop, earlier: Rule, later: Rule, here: Rule) -> Refactoring:
    found = merge(workshop, later, earlier, is_upward=True)
    is_upward = (
        not found.safety.risk or (down := merge(workshop, earlier, later, False)).safety.risk >= found.safety.risk
    )
    found, source = (found, later) if is_upward else (down, earlier)
    if source is here:
        return found
    return replace(found, what=f"Merge the block at {workshop.where(source.place)} into this one")


def refactorings_at(workshop: Workshop, span: Span, with_moves: bool) -> Iterator[tuple[Place, Refactoring]]:
    """Each with the place of the finding that it resolves."""
    touched = [each for each in _touching(workshop, span) if not each[1] or workshop.analysis.defeats(each[1])]
    for rule, declaration in touched[:_MAX_AT_ONCE]:
        if declaration:
            found = revival(workshop, rule, declaration), removal(workshop, declaration)
            yield from ((declaration.place, each) for each in found if each)
            continue
        for earlier, later in pairwise(twins(workshop, rule)):
            if rule in (earlier, later):
                yield rule.selector_place, _best_merge(workshop, earlier, later, rule)
    rules = [rule for rule, declaration in touched if declaration is None]
    if with_moves and len(rules) == 1:
        yield from ((rules[0].place, each) for each in relocations(workshop, rules[0]))


def _holders(workshop: Workshop, code: str, is_wanted: Callable[[Draft], bool]) -> Iterator[tuple[Rule, Place]]:
    placed = [
        (workshop.analysis.placement.span(draft.place), draft.place)
        for draft in workshop.analysis.drafts()
        if draft.code == code and isinstance(draft.place, Place) and is_wanted(draft)
    ]
    for span, place in sorted(placed, key=lambda each: each[0]):
        for rule in workshop.sheet(place).rules_between(span.start + 1, span.start + 1):
            if place in (rule.has_selector and rule.selector_place, *(each.place for each in rule.declarations)):
                yield rule, place


def removals(workshop: Workshop, is_wanted: Callable[[Draft], bool]) -> Iterator[Fix]:
    for rule, place in _holders(workshop, dead_declaration.CODE, is_wanted):
        declaration = next(each for each in rule.declarations if each.place == place)
        yield removal(workshop, declaration), rule


def merges(
    workshop: Workshop, is_wanted: Callable[[Draft], bool], may_edit: Callable[[str], bool], is_upward: bool
) -> Iterator[Fix]:
    """Merges that all go one way cannot pass each other unnoticed, so the safe ones can be made at once."""
    taken: set[Rule] = set()
    for later, _ in _holders(workshop, redeclared_selector.CODE, is_wanted):
        found = twins(workshop, later)
        for earlier in found[: found.index(later)][-1:]:
            inside = {*workshop.rules_inside(earlier), *workshop.rules_inside(later)}
            if taken.isdisjoint(inside) and may_edit(workshop.sheet(earlier.place).file):
                source, target = (later, earlier) if is_upward else (earlier, later)
                merged = merge(workshop, source, target, is_upward)
                taken |= inside if merged.safety.risk <= workshop.tolerance else set()
                yield merged, source
