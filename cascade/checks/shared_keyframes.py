"""order-sensitive, for @keyframes that share a name: the later replaces the earlier whole."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tiebreak.cascade.checks.draft import Draft, Project, Rival
from tiebreak.cascade.checks.flawed_file import past_limit
from tiebreak.cascade.checks.order_sensitive import CODE, later_sheet
from tiebreak.cascade.layers import LayerRank, Load, Ordering
from tiebreak.cascade.limits import CROWDED, MAX_CONDITIONS, rivals_within_limits
from tiebreak.cascade.logic import ALWAYS, Condition, all_of, both, example, negate
from tiebreak.cascade.sheet import Declaration, Keyframes, LayerPath, Place
from tiebreak.cascade.text import Span

_OFFSET = re.compile(r"((?:entry|exit)(?:-crossing)?|cover|contain)?([-+]?\d*\.?\d+(?:e[-+]?\d+)?)%")
_NOT_ANIMATED = re.compile(
    r"(animation-(?!timing-function|composition)|transition-|container-).*"
    r"|contain|direction|text-orientation|unicode-bidi|will-change|writing-mode"
)


def _offset(written: str) -> tuple[str | None, float] | None:
    """None for one that makes the browser drop its frame."""
    found = _OFFSET.fullmatch(written)
    return (found[1], float(found[2])) if found and (found[1] or 0 <= float(found[2]) <= 100) else None


def _values(keyframes: Keyframes) -> dict[object, tuple[str, Declaration]]:
    dropped = {each for written, each in keyframes.frames if each.important or _offset(written) is None}
    return {
        (_offset(written), longhand): (value, declaration)
        for written, declaration in keyframes.frames
        if declaration not in dropped
        for longhand, value in declaration.longhands.items()
        if not _NOT_ANIMATED.fullmatch(longhand)
    }


def _difference(own: Keyframes, other: Keyframes, surely: bool = True) -> Place | None:
    """The first declaration that the other does not repeat. With `surely`, where neither value is in doubt."""
    theirs = _values(other)
    for key, (value, declaration) in _values(own).items():
        their_value, rival = theirs.get(key, (None, declaration))
        if value != their_value and (not surely or (declaration.is_surely_valid and rival.is_surely_valid)):
            return declaration.place
    return None


def _differ(one: Keyframes, other: Keyframes, surely: bool) -> bool:
    return bool(_difference(one, other, surely) or _difference(other, one, surely))


class _Entry(NamedTuple):
    rank: tuple[bool, LayerRank, int, Span]
    keyframes: Keyframes
    load: Load
    layer: LayerPath
    condition: Condition


def _ranked(
    namesakes: Sequence[Keyframes], ordering: Ordering, span: Callable[[Place], Span]
) -> tuple[list[_Entry], list[_Entry]]:
    """From the strongest: those within the limits, and the rest."""
    ranked = []
    for each in namesakes:
        for at, load in (ordering.loads if each.layer else ordering.last_loads).get(each.place.anchor.sheet, ()):
            if (layer := load.layer_of(each.layer)) in ordering.ranks:
                rank = not each.is_prefixed, ordering.ranks[layer], at, span(each.place)
                ranked.append(_Entry(rank, each, load, layer, both(load.condition, each.condition)))
    ranked.sort(key=lambda entry: entry.rank, reverse=True)
    kept = rivals_within_limits([entry.condition for entry in ranked])
    return ranked[:kept], ranked[kept:]


def ties(
    namesakes: Sequence[Keyframes], ordering: Ordering, span: Callable[[Place], Span]
) -> Iterator[tuple[Keyframes, Keyframes]]:
    """Each winner, and one that it replaces and may differ from."""
    ranked, _ = _ranked(namesakes, ordering, span)
    for at, (_, winner, load, layer, condition) in enumerate(ranked):
        unhidden = [ordering.condition, condition, *(negate(stronger.condition) for stronger in ranked[:at])]
        for _, loser, other_load, other_layer, other_condition in ranked[at + 1 :]:
            is_tie = layer == other_layer or ordering.swap_flips(load, layer, other_load, other_layer)
            if is_tie and winner.is_prefixed == loser.is_prefixed:
                if _differ(winner, loser, surely=False) and example(all_of((*unhidden, other_condition))) is not None:
                    yield winner, loser
        if condition is ALWAYS:
            return


def report(namesakes: Sequence[Keyframes], orderings: Sequence[Ordering], project: Project) -> Iterator[Draft]:
    for ordering in orderings if len(namesakes) > MAX_CONDITIONS else ():
        for entry in _ranked(namesakes, ordering, project.span)[1][:1]:
            yield past_limit(entry.keyframes.place, f"{CROWDED} for @keyframes {entry.keyframes.name}")
    # For each, its rivals and which of the two wins.
    rivals: defaultdict[Keyframes, dict[Keyframes, Keyframes]] = defaultdict(dict)
    for winner, loser in (pair for ordering in orderings for pair in ties(namesakes, ordering, project.span)):
        if not (winner.intended or loser.intended) and _differ(winner, loser, surely=True):
            own, other = (loser, winner) if project.is_own(loser.place) else (winner, loser)
            rivals[own][other] = winner
    for own, others in rivals.items():
        if not project.is_own(own.place):
            continue
        sheet = own.place.anchor.sheet
        ordered = sorted(others, key=lambda other: (other.place.anchor.sheet == sheet, project.span(other.place)))
        first, wins = ordered[0], others[ordered[0]] is own
        pair = (sheet, first.place.anchor.sheet)[:: 1 if wins else -1]
        why = later_sheet(*pair) if pair[0] != pair[1] else "of their order in this file"
        message = (
            f"@keyframes {own.name} {'replaces' if wins else 'is replaced by'} another of that name, only because {why}"
        )
        related = tuple(
            Rival(_difference(each, own) or each.place, f"@keyframes {own.name}", "order") for each in ordered
        )
        place = _difference(own, first) or own.place
        yield Draft(
            CODE, "warning" if pair[0] != pair[1] else "hint", message, place, related, (f"@keyframes {own.name}",)
        )
