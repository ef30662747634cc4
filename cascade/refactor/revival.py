"""Moves an override that can never win below its base rule. Unlike the other edits, it means to change the page."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from tiebreak.cascade.checks.dead_declaration import Defeat
from tiebreak.cascade.checks.order_sensitive import shown_value
from tiebreak.cascade.logic import implies
from tiebreak.cascade.overlap import covers
from tiebreak.cascade.refactor.bodies import Item, inserted
from tiebreak.cascade.refactor.crossing import Claim, Move
from tiebreak.cascade.refactor.merge import construct_of, immovable
from tiebreak.cascade.refactor.patches import SAFE, Patch, Refactoring, Safety, patch, worst
from tiebreak.cascade.refactor.surgery import (
    Construct,
    Stretch,
    around,
    excerpt,
    in_style_of,
    separator,
    stretch_of,
    with_comments,
    with_semicolon,
)
from tiebreak.cascade.refactor.urls import rebased
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.sheet import ANONYMOUS, Declaration, Rule, Sheet
from tiebreak.cascade.text import shorten


def _is_overriding(defeat: Defeat) -> bool:
    """Whether the loser is for a part of what the winner is for, and loses by its place alone."""
    loser, winner = defeat.loser, defeat.winner
    assert loser.candidate and winner.candidate
    is_narrower = not implies(winner.condition, loser.condition) or not covers(
        loser.candidate.match.selector, winner.candidate.match.selector
    )
    return defeat.step == "order" and loser.layer == winner.layer and loser.rule is not winner.rule and is_narrower


def _base(workshop: Workshop, declaration: Declaration) -> Defeat | None:
    """The last declaration that this dead override loses to."""
    defeats = workshop.analysis.defeats(declaration)
    if not defeats or not all(map(_is_overriding, defeats)):
        return None
    if len({each.winner.declaration.place.anchor.sheet for each in defeats}) > 1:
        return None
    return max(defeats, key=lambda each: workshop.analysis.placement.span(each.winner.declaration.place))


def _change(defeats: Sequence[Defeat]) -> str:
    changes = []
    for each in defeats:
        name = each.loser.declaration.name
        before = shorten(each.winner.declaration.value, 30) if each.winner.declaration.name == name else ""
        changes.append(f"{name} {f'from {before} ' * bool(before)}to {shown_value(each.loser, name)}")
    loser = defeats[0].loser
    conditions = "".join(f" in {shorten(each)}" for each in loser.at_rules if not each.startswith("@layer"))
    more = f" and {len(changes) - 2} more" * (len(changes) > 2)
    return f"{', '.join(changes[:2])}{more} on {shorten(loser.selector_text, 40)}{conditions}"


def _landing(home: Sheet, nest: Sequence[Construct], depth: int, text: str) -> tuple[int, list[Patch]]:
    """Puts text after the base rule, inside only the outermost `depth` of the constructs around it."""
    if depth == len(nest):
        return nest[-1].end - 1, inserted(home, nest[-1], [Item(0, text, "\n")], at_end=True)
    after = nest[depth]
    return after.end, [
        patch(home, after.end, after.end, separator(home.text, after.start) + in_style_of(home.text, text))
    ]


def revival(workshop: Workshop, rule: Rule, declaration: Declaration) -> Refactoring | None:
    """Moves the whole rule if that flips nothing else, and otherwise only what its base rule kills."""
    if (base := _base(workshop, declaration)) is None:
        return None
    bases = {each: _base(workshop, each) for each in rule.declarations}
    dead = {each: found for each, found in bases.items() if found and found.winner.rule is base.winner.rule}
    winner = base.winner.declaration
    sheet, home = workshop.sheet(rule.place), workshop.sheet(winner.place)
    what = f"Move below {shorten(base.winner.selector_text, 40)} ({workshop.where(winner.place)})"
    what += f", which changes {_change([base, *(found for each, found in dead.items() if each is not declaration)])}"
    if obstacle := workshop.refusal(sheet) or workshop.refusal(home):
        return Refactoring("revive", what, Safety(obstacle))

    construct, base_end = construct_of(sheet, rule), stretch_of(home, winner.place)[1]
    own, nest = around(sheet, construct.brace + 1), around(home, base_end - 1)
    pairs = zip(own[:-1], nest, strict=False)
    depth = len(list(takewhile(lambda pair: pair[0].prelude(sheet.text) == pair[1].prelude(home.text), pairs)))
    is_anonymous = any(name.startswith(ANONYMOUS) for name in rule.layer)
    if is_anonymous and any(each.prelude(sheet.text).lower() == "@layer" for each in own[depth:]):
        return Refactoring("revive", what, Safety("its layer has no name, so it cannot be opened again"))
    if obstacle := immovable(sheet, construct):
        return Refactoring("revive", what, Safety(obstacle))

    offset, whole = _landing(home, nest, depth, "")[0], with_comments(sheet, (construct.start, construct.end))
    live: list[Claim] = [(r, each) for r in workshop.rules_inside(rule) for each in r.declarations if each not in dead]
    revived: list[Claim] = [(rule, each) for each in dead]
    # Until they pass the base rule they have no say, so only the way from there on can flip anything else.
    killers = [defeat.winner for each in dead for defeat in workshop.analysis.defeats(each)]
    first = min(stretch_of(home, each.declaration.place) for each in killers)
    onward = Move(workshop, home, first, revived, [each.rule for each in killers if each.rule]).to(home, offset)
    safety = worst(Move(workshop, sheet, whole, revived).arrival(home), onward)
    if safety.obstacle:
        return Refactoring("revive", what, safety)
    cuts: list[Stretch] = [whole]
    holds_base = home is sheet and whole[0] < base_end <= whole[1]
    if holds_base or (live and Move(workshop, sheet, whole, live).to(home, offset) != SAFE):
        cuts = [with_semicolon(sheet.text, stretch_of(sheet, each.place)) for each in dead]
        what = what.replace("Move", f"Move {', '.join(dict.fromkeys(each.name for each in dead))}", 1)
    text = rebased(excerpt(sheet.text, own[depth : -1 if cuts == [whole] else None], cuts), sheet.file, home.file)
    found = Refactoring("revive", what, safety, tuple((sheet, each) for each in cuts))
    return replace(found, insertions=tuple(_landing(home, nest, depth, text)[1]))
