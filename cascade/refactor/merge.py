"""Merges two blocks of one selector."""

import re

from msgspec.structs import replace

from tiebreak.cascade.checks.dead_declaration import surely_replaces
from tiebreak.cascade.explain import declared
from tiebreak.cascade.logic import is_equivalent
from tiebreak.cascade.refactor.bodies import Item, inserted, items
from tiebreak.cascade.refactor.crossing import Move
from tiebreak.cascade.refactor.patches import Refactoring, Safety, worst
from tiebreak.cascade.refactor.rivalry import reach
from tiebreak.cascade.refactor.surgery import Construct, around, construct, stretch_of, with_comments
from tiebreak.cascade.refactor.urls import rebased
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.scanner import comments
from tiebreak.cascade.sheet import Declaration, Rule, Sheet


def construct_of(sheet: Sheet, rule: Rule) -> Construct:
    return construct(sheet, sheet.number_of(rule.place))


def _spelling(workshop: Workshop, rule: Rule) -> object:
    """Selectors that are the same to Chromium may differ, by a pseudo-class, to another browser."""
    sheet = workshop.sheet(rule.place)
    own = construct_of(sheet, rule)
    preludes = (each.prelude(sheet.text).lower() for each in [*around(sheet, own.start), own])
    pseudos = re.findall(r":([\w-]+)", " ".join(each for each in preludes if not re.match(r"@(?!scope)", each)))
    return {branch.selector for branch in rule.branches}, set(pseudos), rule.layer


def twins(workshop: Workshop, rule: Rule) -> list[Rule]:
    """The rules, this one included, with its selectors and conditions, in load order."""
    selectors = {branch.selector for branch in rule.branches}
    same = [
        other
        for other in dict.fromkeys(other for other, _ in declared(workshop.analysis, rule.branches[0].selector))
        if {branch.selector for branch in other.branches} == selectors
        and is_equivalent(other.condition, rule.condition)
    ]
    pages = [{load.sheet for load in page.cascade.loads} for page in workshop.pages_loading(rule.place.anchor.sheet)]
    return [
        other
        for other in same
        if other is rule
        or (
            not (other.intended or rule.intended)
            and any(other.place.anchor.sheet in sheets for sheets in pages)
            and _spelling(workshop, other) == _spelling(workshop, rule)
        )
    ]


def _is_repeated(declaration: Declaration, source: Rule, target: Rule) -> bool:
    """Whether the target says just the same, and nothing else in either rule has a say in it."""
    related = [
        each
        for each in source.declarations + target.declarations
        if each is not declaration and not reach(each.name).isdisjoint(reach(declaration.name))
    ]
    is_same = [(each.text, each.folder) for each in related] == [(declaration.text, declaration.folder)]
    return is_same and related[0] in target.declarations


def merge(workshop: Workshop, source: Rule, target: Rule, is_upward: bool) -> Refactoring:
    """Moves the source's body to the end of an earlier rule, or to the start of a later one."""
    origin, home = workshop.sheet(source.place), workshop.sheet(target.place)
    what = f"Merge this block {'up' if is_upward else 'down'} into {workshop.where(target.place)}"
    if obstacle := workshop.refusal(origin) or workshop.refusal(home):
        return Refactoring("merge", what, Safety(obstacle))
    old, new, moved = construct_of(origin, source), construct_of(home, target), workshop.rules_inside(source)
    body, kept = items(origin.text, old.brace + 1, old.end - 1), workshop.rules_inside(target)
    if source in kept or target in moved:
        return Refactoring("merge", what, Safety("one block is inside the other"))
    if obstacle := immovable(origin, old) or immovable(home, new, is_staying=True):
        return Refactoring("merge", what, Safety(obstacle))

    is_flat = len(moved) == len(kept) == 1
    claims = [(rule, each) for rule in moved for each in rule.declarations]
    safety = Move(workshop, origin, (old.start, old.end), claims).arrival(home)
    if not is_upward and is_flat:  # what the later block sets again has no say today, wherever it stands
        claims = [each for each in claims if not any(surely_replaces(later, each[1]) for later in target.declarations)]
    if safety.risk <= workshop.tolerance:
        offset = new.end - 1 if is_upward else new.brace + 1
        safety = worst(safety, Move(workshop, origin, (old.start, old.end), claims).to(home, offset))
    if safety.risk > workshop.tolerance:
        return Refactoring("merge", what, safety)
    if not workshop.keeps_order(*((home, origin) if is_upward else (origin, home))):
        return Refactoring("merge", what, Safety(f"pages load {origin.file} and {home.file} in both orders"))

    cut = with_comments(origin, (old.start, old.end))
    repeats = {
        stretch_of(origin, d.place)[0] for d in source.declarations if is_flat and _is_repeated(d, source, target)
    }
    notes = [Item(0, each, "\n") for each in comments(origin.text[cut[0] : old.brace])]
    body = [
        replace(each, text=rebased(each.text, origin.file, home.file), space=each.space if at else "\n")
        for at, each in enumerate(body)
        if (each.start not in repeats or "/*" in each.text) and each.text != ";"
    ]
    return Refactoring("merge", what, safety, ((origin, cut),), tuple(inserted(home, new, notes + body, is_upward)))


def immovable(sheet: Sheet, rule: Construct, is_staying: bool = False) -> str:
    """What in a rule's body forbids moving it, or adding to it."""
    if not all(each.is_movable for each in items(sheet.text, rule.brace + 1, rule.end - 1)):
        return "a string or a bracket in it is not closed"
    unread = (
        block.skipped for block in sheet.with_contents(sheet.lineage(rule.start)[-1]) if block.skipped is not None
    )
    if not is_staying and (texts := [text for text in unread if not text.startswith(("*", "_"))]):
        return f"{texts[0].strip()} in it could not be read"
    if not is_staying and re.search(r"@layer\b", sheet.text[rule.brace : rule.end], re.I):
        return "an @layer in it would be ranked elsewhere"
    return ""
