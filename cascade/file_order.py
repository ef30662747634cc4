"""Which pairs of sheets must keep their order, and why."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from math import inf

from msgspec import Struct

from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.checks import shared_keyframes
from tiebreak.cascade.checks.order_sensitive import Tie, layer_name
from tiebreak.cascade.layers import Ordering
from tiebreak.cascade.refactor.rivalry import reach, weight
from tiebreak.cascade.sheet import LayerPath, Place
from tiebreak.cascade.text import shorten

Pair = tuple[str, str]  # two sheets' keys, the one that loads first first


class Reason(Struct, frozen=True):
    text: str
    first: Place | None = None  # in the sheet that loads first
    second: Place | None = None


class FileOrder:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._ties: defaultdict[Pair, list[Tie]] = defaultdict(list)
        self._others: defaultdict[Pair, dict[Reason, None]] = defaultdict(dict)
        self._claims: dict[str, set[tuple[object, ...]]] = {}
        for tie in analysis.ties():
            winner, loser = tie.winner.load, tie.loser.load
            if winner and loser and winner.sheet != loser.sheet:
                loads = tie.ordering.cascade.loads
                is_later = tie.winner.layer == tie.loser.layer or loads.index(loser) < loads.index(winner)
                self._ties[(loser.sheet, winner.sheet) if is_later else (winner.sheet, loser.sheet)].append(tie)
        for pair, reason in (*self._keyframes(), *self._layers()):
            self._others[pair][reason] = None
        longest_first = sorted(analysis.index.cascades, key=lambda each: -len(each.loads))
        self.sheets = list(dict.fromkeys(load.sheet for cascade in longest_first for load in cascade.loads))
        places = {key: at for at, key in enumerate(self.sheets)}
        self.pairs = sorted({*self._ties, *self._others}, key=lambda pair: (places[pair[0]], places[pair[1]]))

    def reasons(self, pair: Pair) -> list[Reason]:
        span, found = self.analysis.placement.span, dict[tuple[Place, Place], Reason]()

        def places(tie: Tie) -> tuple[Place, Place]:
            winner, loser = tie.winner.declaration.place, tie.loser.declaration.place
            return (loser, winner) if loser.anchor.sheet == pair[0] else (winner, loser)

        def merit(tie: Tie) -> tuple[object, ...]:
            return *map(span, places(tie)), tie.element is None, tie.element or 0, tie.longhand, tie.loser.selector_text

        for tie in sorted(self._ties.get(pair, ()), key=merit):
            if places(tie) not in found:
                subject = "" if tie.element is None else f" on {self.analysis.element(tie.element)[0]}"
                text = f"{shorten(tie.winner.selector_text)} beats {shorten(tie.loser.selector_text)}"
                found[places(tie)] = Reason(f"{text} for {tie.longhand}{subject}", *places(tie))
        return [*found.values(), *self._others.get(pair, ())]

    def _keyframes(self) -> Iterator[tuple[Pair, Reason]]:
        index = self.analysis.index
        for name, namesakes in index.keyframes.items():
            sheets = frozenset(each.place.anchor.sheet for each in namesakes)
            for ordering in index.orderings(sheets) if len(sheets) > 1 else ():
                for pair in shared_keyframes.ties(namesakes, ordering, self.analysis.placement.span):
                    first, second = sorted(
                        (each.place for each in pair), key=lambda p: ordering.loads[p.anchor.sheet][-1][0]
                    )
                    if first.anchor.sheet != second.anchor.sheet:
                        yield (
                            (first.anchor.sheet, second.anchor.sheet),
                            Reason(f"both define @keyframes {name}", first, second),
                        )

    def _layers(self) -> Iterator[tuple[Pair, Reason]]:
        """A sheet can rank two layers without holding the rules that the ranks then decide between."""
        for ordering in (each for found in self.analysis.index.cascades.values() for each in found if each.mentions):
            sheet_at = {load.route: load.sheet for load in ordering.cascade.loads}
            named: defaultdict[str, dict[LayerPath, int]] = defaultdict(dict)  # by sheet, when it first names each
            first_named: dict[LayerPath, str] = {}
            for turn, mention in enumerate(ordering.mentions):
                for layer in (mention.layer[: depth + 1] for depth in range(len(mention.layer))):
                    named[sheet_at[mention.route[:-1]]].setdefault(layer, turn)
                    first_named.setdefault(layer, sheet_at[mention.route[:-1]])
            contents = self._layer_contents(ordering)
            for low, high in combinations(first_named, 2) if len(named) > 1 else ():
                ranker, (below, above) = first_named[low], (contents[low], contents[high])
                if low[:-1] != high[:-1] or {name for _, name in below}.isdisjoint(name for _, name in above):
                    continue
                for sheet, layers in named.items():
                    upsets = layers.get(high, inf) < layers.get(low, inf)
                    is_a_tie = {each for each, _ in below} == {ranker} and {each for each, _ in above} == {sheet}
                    if upsets and sheet != ranker and not is_a_tie:
                        yield (
                            (ranker, sheet),
                            Reason(f"the first ranks layer {layer_name(low)} below {layer_name(high)}"),
                        )

    def _layer_contents(self, ordering: Ordering) -> defaultdict[LayerPath, set[tuple[str, str]]]:
        """For each layer, with its sublayers, which sheets set which longhands in it."""
        found: defaultdict[LayerPath, set[tuple[str, str]]] = defaultdict(set)
        for load in ordering.cascade.loads:
            for rule in self.analysis.index.sheets[load.sheet].rules:
                layer = load.layer_of(rule.layer)
                for depth in range(len(layer)):
                    found[layer[: depth + 1]].update((load.sheet, n) for d in rule.declarations for n in reach(d.name))
        return found

    def free_pairs(self, member: str = "") -> list[Pair]:
        """Those that share a page, and have no reason to keep their order. All, or those that one sheet is in."""
        bound = {frozenset(pair) for pair in self.pairs}
        found: dict[frozenset[str], Pair] = {}
        for cascade in self.analysis.index.cascades:
            for pair in combinations(dict.fromkeys(load.sheet for load in cascade.loads), 2):
                if (not member or member in pair) and frozenset(pair) not in bound:
                    found.setdefault(frozenset(pair), pair)
        return list(found.values())

    def can_tie(self, pair: Pair) -> bool:
        """False if the two are free in any markup, and not only in that which we know."""
        for key in (key for key in pair if key not in self._claims):
            sheet, is_layered = self.analysis.index.sheets[key], self.analysis.index.is_layered
            self._claims[key] = {
                (is_layered or weight(branch.selector), declaration.important, longhand)
                for rule in sheet.rules
                for branch in rule.branches
                for declaration in rule.declarations
                for longhand in reach(declaration.name)
            }
        return not self._claims[pair[0]].isdisjoint(self._claims[pair[1]])
