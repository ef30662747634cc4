"""dead-declaration: it never wins, on any page that loads it, whatever the markup."""

import re
from collections.abc import Sequence

from msgspec import Struct

from tiebreak.cascade.checks import order_sensitive
from tiebreak.cascade.checks.draft import MAX_RELATED, Draft, Project, Rival
from tiebreak.cascade.checks.order_sensitive import Tie, describe, identity
from tiebreak.cascade.layers import Ordering
from tiebreak.cascade.logic import ALWAYS, any_of, both, implies, negate
from tiebreak.cascade.precedence import Contender, decided_by
from tiebreak.cascade.properties import COLORS
from tiebreak.cascade.sheet import Declaration
from tiebreak.cascade.values import is_substituted

CODE = "dead-declaration"
_FEATURE = re.compile(r"(?<![#\w-])(?:[\d.]+(?=[a-z]))?(-?[a-z][a-z-]*\(?)")  # a keyword, a function or a unit
_LITERAL = re.compile(r""""[^"]*"|'[^']*'|(?<=url\()[^)]*""")
# What every browser has always understood, so that nobody writes a fallback for it.
_TIMELESS = COLORS | set(
    """px em ex pt pc cm mm in s ms deg rgb( url( auto none normal inherit block inline inline-block list-item table
    left right center top bottom middle baseline justify static relative absolute fixed hidden visible scroll solid
    dashed dotted double bold bolder lighter italic underline line-through uppercase lowercase capitalize nowrap pre
    pointer default text move both repeat no-repeat repeat-x repeat-y serif sans-serif monospace border-box content-box
    row column wrap flex-start flex-end space-between space-around""".split()
)
_RECENT = re.compile(
    r"-(webkit|moz|ms|o)-.*|([sld]v|cq)(w|h|i|b|min|max)|r?lh|clip|subgrid|balance|pretty"
    r"|((ok)?(lab|lch)|color|color-mix|light-dark|env|image-set|anchor|anchor-size|calc-size|round|if)\("
)
_ONCE_ONE_KEYWORD = frozenset({"display", "overflow", "text-decoration", "white-space"})
_WHY = {
    "importance": "is !important",
    "layer": "is in a stronger layer",
    "specificity": "is more specific",
    "proximity": "has a nearer scope",
}


class Defeat(Struct, frozen=True, gc=False):
    """One claim of a declaration, and a declaration that helps to beat it everywhere."""

    loser: Contender
    winner: Contender
    step: str


def _features(value: str) -> set[str]:
    return set(_FEATURE.findall(_LITERAL.sub("", value.lower())))


def _is_fallback(earlier: Declaration, later: Declaration, in_one_rule: bool) -> bool:
    """Whether some browser may drop the later and use the earlier, as with `100vh` before `100dvh`."""
    new = _features(later.value) - _features(earlier.value) - _TIMELESS
    if not in_one_rule:
        return any(map(_RECENT.fullmatch, new))
    is_longer = later.name in _ONCE_ONE_KEYWORD and len(later.value.split()) > len(earlier.value.split())
    return bool(new) or is_longer or earlier.name.startswith("-webkit-") or later.name.startswith("-webkit-")


def _is_decisive(declaration: Declaration, value: str) -> bool:
    """`value` is what it gives one longhand."""
    is_unread = value.startswith(f"{declaration.name}: ") and not is_substituted(declaration.value)
    return not is_unread and value not in ("revert-layer", "revert-rule") and declaration.is_surely_valid


def _can_kill(winner: Contender, loser: Contender) -> bool:
    if winner.declaration.intended or winner.declaration is loser.declaration:
        return False
    is_fallback = _is_fallback(loser.declaration, winner.declaration, loser.rule is winner.rule)
    return not is_fallback and _is_decisive(winner.declaration, winner.value)


def surely_replaces(later: Declaration, earlier: Declaration) -> bool:
    """Whether, in two rules for one selector, the later leaves the earlier no say."""
    if later.important < earlier.important or not earlier.longhands or _is_fallback(earlier, later, False):
        return False
    return all(name in later.longhands and _is_decisive(later, later.longhands[name]) for name in earlier.longhands)


def defeats(contenders: Sequence[Contender], at: int, ordering: Ordering) -> list[Defeat] | None:
    """What beats the contender at this index under all of its conditions. None if it can win."""
    loser = contenders[at]
    applies = both(ordering.condition, loser.condition)
    sure = (each for each in contenders[:at] if each.condition is ALWAYS or implies(applies, each.condition))
    killers = next(([each] for each in sure if _can_kill(each, loser)), None)
    if killers is None:
        stronger = (each for each in contenders[:at] if _can_kill(each, loser))
        killers = [each for each in stronger if not implies(applies, negate(each.condition))]
        if len(killers) < 2 or not implies(applies, any_of(each.condition for each in killers)):
            return None
    return [Defeat(loser, killer, decided_by(killer, loser, ordering)) for killer in killers]


def report(declaration: Declaration, found: Sequence[Defeat], ties: Sequence[Tie], project: Project) -> Draft | None:
    def merit(defeat: Defeat) -> tuple[object, ...]:
        return (
            project.span(defeat.winner.declaration.place),
            defeat.step,
            describe(defeat.winner),
            describe(defeat.loser),
        )

    # Being replaced by an equal value is no conflict.
    if all(defeat.winner.value == defeat.loser.value for defeat in found):
        return None
    best: dict[Declaration, Defeat] = {}
    for defeat in sorted(found, key=merit):
        best.setdefault(defeat.winner.declaration, defeat)
    rivals = [
        Rival(d.winner.declaration.place, f"{describe(d.winner)} wins by {d.step}", d.step) for d in best.values()
    ]
    for tie in order_sensitive.by_rival(declaration, ties, project):
        if tie.winner.declaration not in best:
            rivals.append(order_sensitive.rival(declaration, tie))
    first = next(iter(best.values()))
    sheets = first.winner.declaration.place.anchor.sheet, declaration.place.anchor.sheet
    why = _WHY.get(first.step) or ("comes later" if sheets[0] == sheets[1] else "is loaded later")
    why = "is in a stronger layer" if first.step == "order" and first.winner.layer != first.loser.layer else why
    where = "" if sheets[0] == sheets[1] else f" ({sheets[0].partition('#')[0]})"
    others = f", and {len(best) - 1} more cover the rest" if len(best) > 1 else ""
    message = (
        f"{declaration.name} on {first.loser.selector_text} never wins: {describe(first.winner)}{where} {why}{others}"
    )
    return Draft(CODE, "warning", message, declaration.place, tuple(rivals[:MAX_RELATED]), (identity(first.loser),))
