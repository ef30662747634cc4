"""Moves a rule to another sheet of its page."""

import re
from collections.abc import Iterator
from math import inf

from tiebreak.cascade.logic import implies
from tiebreak.cascade.refactor.crossing import Move
from tiebreak.cascade.refactor.merge import construct_of, immovable
from tiebreak.cascade.refactor.patches import Patch, Refactoring, Safety, patch
from tiebreak.cascade.refactor.surgery import around, excerpt, in_style_of, separator, space_before, with_comments
from tiebreak.cascade.refactor.urls import rebased
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.sheet import ANONYMOUS, Rule, Sheet

MAX_DESTINATIONS = 24


def _destinations(workshop: Workshop, sheet: Sheet) -> list[tuple[Sheet, bool]]:
    """The page's other files, the nearest first, and whether each loads later."""
    distances: dict[str, int] = {}
    for page in workshop.pages_loading(sheet.key):
        keys = [load.sheet for load in page.cascade.loads]
        for at, key in enumerate(keys):
            distances.setdefault(key, at - keys.index(sheet.key))
    sheets = (workshop.analysis.index.sheets[key] for key in sorted(distances, key=lambda key: abs(distances[key])))
    files = [each for each in sheets if each is not sheet and each.key == each.file and not workshop.refusal(each)]
    return [(each, distances[each.key] > 0) for each in files[:MAX_DESTINATIONS]]


def _first_rule(sheet: Sheet) -> int | None:
    """Where the first rule starts, with its comments. Imports and layer statements must stay above it."""
    for start, block in zip(sheet.starts, sheet.blocks, strict=True):
        if sheet.text.endswith("}", start, start + block.size):
            return with_comments(sheet, (start + block.lead, 0))[0]
    return None


def _placed(sheet: Sheet, offset: int | None, text: str) -> Patch:
    text = in_style_of(sheet.text, text)
    if offset is not None:
        return patch(sheet, offset, offset, text + separator(sheet.text, offset))
    end = len(sheet.text) - len(space_before(sheet.text, len(sheet.text)))
    if not sheet.text[:end].strip("\ufeff"):
        return patch(sheet, end, len(sheet.text), text + "\n")
    return patch(sheet, end, end, separator(sheet.text, end).rstrip(" \t") + text)


def _layer_obstacle(workshop: Workshop, rule: Rule, home: Sheet, is_at_end: bool) -> str:
    """A layer is ranked where it is first named, so the rule must not be the first to name it."""
    if any(name.startswith(ANONYMOUS) for name in rule.layer):
        return "its layer has no name, so it cannot be opened again"
    for page in workshop.pages_loading(home.key) if rule.layer else ():
        for load in (load for load in page.cascade.loads if load.sheet == home.key):
            layer, here = load.layer + rule.layer, (*load.route, inf) if is_at_end else load.route
            earlier = (each for each in page.cascade.mentions if each.route < here)
            if not any(e.layer[: len(layer)] == layer and implies(load.condition, e.condition) for e in earlier):
                return f"it would be the first to name layer {'.'.join(rule.layer)}, which may rank it otherwise"
    return ""


def relocations(workshop: Workshop, rule: Rule) -> Iterator[Refactoring]:
    """To the start of each later sheet, and to the end of each earlier one."""
    sheet = workshop.sheet(rule.place)
    if workshop.refusal(sheet):
        return
    construct = construct_of(sheet, rule)
    wrappers, cut = around(sheet, construct.start), with_comments(sheet, (construct.start, construct.end))
    if not all(re.match("@", each.prelude(sheet.text)) for each in wrappers):
        return  # a nested rule goes with its parent
    claims = [(each, declaration) for each in workshop.rules_inside(rule) for declaration in each.declarations]
    move, text = Move(workshop, sheet, cut, claims), excerpt(sheet.text, wrappers, [cut])
    fixed = immovable(sheet, construct)
    for home, is_later in _destinations(workshop, sheet):
        offset = _first_rule(home) if is_later else None
        what = f"Move this rule to the {'start' if is_later else 'end'} of {home.file}"
        obstacle = fixed or _layer_obstacle(workshop, rule, home, offset is None)
        safety = Safety(obstacle) if obstacle else move.to(home, len(home.text) if offset is None else offset)
        if safety.obstacle:
            yield Refactoring("move", what, safety)
        else:
            insertion = _placed(home, offset, rebased(text, sheet.file, home.file))
            yield Refactoring("move", what, safety, ((sheet, cut),), (insertion,))
