"""Ranks declarations on longhands, and says which step of the cascade decided."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from math import inf
from operator import attrgetter

from msgspec import Struct

from tiebreak.cascade.layers import LayerRank, Load, Ordering
from tiebreak.cascade.logic import ALWAYS, Condition, both
from tiebreak.cascade.matching import Match
from tiebreak.cascade.properties import Flow, targets
from tiebreak.cascade.selectors import Specificity
from tiebreak.cascade.sheet import Branch, Declaration, LayerPath, Rule, Sheet

STEPS = ("importance", "inline", "layer", "specificity", "proximity", "order")
Rank = tuple[bool, bool, LayerRank, Specificity, float, tuple[int, int]]
_RANK, _WRITTEN = attrgetter("rank"), attrgetter("branch.place.start")


class Candidate(Struct, frozen=True, cache_hash=True, gc=False):
    """A rule that reaches an element through one of its selectors."""

    rule: Rule
    branch: Branch
    match: Match


class Contender(Struct, frozen=True, gc=False):
    """A declaration's claim on one longhand. One from a style attribute has no candidate and no load."""

    rank: Rank
    declaration: Declaration
    value: str
    condition: Condition = ALWAYS
    candidate: Candidate | None = None
    load: Load | None = None
    layer: LayerPath = ()

    @property
    def rule(self) -> Rule | None:
        return self.candidate.rule if self.candidate else None

    @property
    def selector_text(self) -> str:
        return self.candidate.branch.text if self.candidate else "the style attribute"

    @property
    def at_rules(self) -> tuple[str, ...]:
        return self.load.at_rules + self.candidate.rule.at_rules if self.load and self.candidate else ()


def layer_strength(rank: LayerRank, important: bool) -> LayerRank:
    return tuple(-place for place in rank) if important else rank


def contests(
    candidates: Iterable[Candidate],
    longhands: Collection[str],
    ordering: Ordering,
    sheets: Mapping[str, Sheet],
    flow: Flow,
    inline: Iterable[Declaration] = (),
) -> dict[str, list[Contender]]:
    """For each of these physical longhands, its contenders from the strongest."""
    found: defaultdict[str, list[Contender]] = defaultdict(list)
    # Two selectors of one list can rank the same. The first written goes first, so that messages never vary.
    for candidate in sorted(candidates, key=_WRITTEN):
        rule, match = candidate.rule, candidate.match
        key = rule.place.anchor.sheet
        claims = _claims(rule.declarations, longhands, flow)
        for position, load in (ordering.loads if rule.layer else ordering.last_loads).get(key, ()) if claims else ():
            layer = load.layer_of(rule.layer)
            if layer not in ordering.ranks:  # its conditions do not hold in this ordering
                continue
            condition = both(both(load.condition, rule.condition), match.state)
            origin = sheets[key].offset_of(rule.place) - rule.place.start
            for declaration, longhand, value in claims:
                strength = layer_strength(ordering.ranks[layer], declaration.important)
                order = position, origin + declaration.place.start
                rank = declaration.important, False, strength, match.selector.specificity, -match.proximity, order
                found[longhand].append(Contender(rank, declaration, value, condition, candidate, load, layer))
    for declaration, longhand, value in _claims(inline, longhands, flow):
        rank = declaration.important, True, (inf,), (0, 0, 0), 0, (0, declaration.place.start)
        found[longhand].append(Contender(rank, declaration, value))
    for contenders in found.values():
        contenders.sort(key=_RANK, reverse=True)
    return found


def _claims(
    declarations: Iterable[Declaration], longhands: Collection[str], flow: Flow
) -> list[tuple[Declaration, str, str]]:
    return [
        (declaration, longhand, values[through])
        for declaration in declarations
        for longhand, through in targets(declaration.name, flow).items()
        if longhand in longhands and (values := declaration.longhands)
    ]


def decided_by(winner: Contender, loser: Contender, ordering: Ordering) -> str:
    """The deciding step. It is "order" whenever loading the two the other way round would flip the winner."""
    step = next((step for step, a, b in zip(STEPS, winner.rank, loser.rank, strict=True) if a != b), "order")
    if step == "layer" and winner.load and loser.load:
        return "order" if ordering.swap_flips(winner.load, winner.layer, loser.load, loser.layer) else step
    return step
