"""A page's sheets in load order, and the ranks that this gives its layers."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from math import inf

from msgspec import Struct

from tiebreak.cascade.logic import ALWAYS, Condition, all_of, example, negate
from tiebreak.cascade.sheet import ANONYMOUS, LayerPath

Route = tuple[int, ...]  # which link, then which import inside it, and so on
LayerRank = tuple[float, ...]
_MAX_CONDITIONS = 5


class Load(Struct, frozen=True, cache_hash=True):
    """One application of a sheet. A sheet imported twice has two."""

    sheet: str
    route: Route
    condition: Condition = ALWAYS
    at_rules: tuple[str, ...] = ()
    layer: LayerPath = ()

    def layer_of(self, path: LayerPath) -> LayerPath:
        """The full name of a layer written in this sheet. An anonymous one is new each time."""
        if not path:
            return self.layer
        return self.layer + tuple(f"{name}{self.route}" if name.startswith(ANONYMOUS) else name for name in path)


class Mention(Struct, frozen=True):
    layer: LayerPath
    route: Route
    condition: Condition
    is_statement: bool


class Cascade(Struct, frozen=True, cache_hash=True, weakref=True):
    """What one or more pages load. An imported sheet comes before its importer."""

    loads: tuple[Load, ...]
    mentions: tuple[Mention, ...] = ()


def _ranks(mentions: Iterable[Mention]) -> dict[LayerPath, LayerRank]:
    """Later layers rank higher, and a layer's own rules above its sublayers."""
    places: dict[LayerPath, tuple[int, ...]] = {(): ()}
    for mention in mentions:
        for depth in range(len(mention.layer)):
            places.setdefault(mention.layer[: depth + 1], (*places[mention.layer[:depth]], len(places)))
    return {layer: (*place, inf) for layer, place in places.items()}


class Ordering:
    """A cascade with its layers ranked. There are several if a condition decides which layer is named first."""

    def __init__(self, cascade: Cascade, condition: Condition, mentions: list[Mention]) -> None:
        self.cascade, self.condition, self.mentions = cascade, condition, mentions
        self.ranks = _ranks(mentions)
        self.loads: dict[str, list[tuple[int, Load]]] = {}
        for position, load in enumerate(cascade.loads):
            self.loads.setdefault(load.sheet, []).append((position, load))
        # A sheet that is loaded again in the same way leaves its earlier copies no say.
        self.last_loads = {
            sheet: list({(load.condition, load.layer): (at, load) for at, load in copies}.values())
            for sheet, copies in self.loads.items()
        }
        self._swapped: dict[tuple[Route, Route], dict[LayerPath, LayerRank]] = {}

    def swap_flips(self, first: Load, first_layer: LayerPath, second: Load, second_layer: LayerPath) -> bool:
        """Whether loading two rules the other way round would reverse the ranks of their layers."""
        fork = next((at for at, (a, b) in enumerate(zip(first.route, second.route, strict=False)) if a != b), None)
        if fork is None:
            return self._ranked_by_blocks(first_layer, second_layer, min(first.route, second.route, key=len))
        one, other = first.route[: fork + 1], second.route[: fork + 1]
        if (one, other) not in self._swapped:
            exchange = {one: other, other: one}

            def moved(mention: Mention) -> Route:
                head = mention.route[: fork + 1]
                return exchange.get(head, head) + mention.route[fork + 1 :]

            self._swapped[one, other] = _ranks(sorted(self.mentions, key=moved))
        before, after = self.ranks, self._swapped[one, other]
        return (before[first_layer] < before[second_layer]) != (after[first_layer] < after[second_layer])

    @cached_property
    def _first_mentions(self) -> dict[LayerPath, Mention]:
        return {each.layer[: depth + 1]: each for each in reversed(self.mentions) for depth in range(len(each.layer))}

    def _ranked_by_blocks(self, one: LayerPath, other: LayerPath, sheet: Route) -> bool:
        """Whether two layers are first named by blocks in this sheet, with no statement to fix their order."""
        fork = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), None)
        if fork is None:
            return False
        firsts = [self._first_mentions[layer[: fork + 1]] for layer in (one, other)]
        return all(not first.is_statement and first.route[: len(sheet)] == sheet for first in firsts)


def orderings(cascade: Cascade) -> Iterator[Ordering]:
    # A conditional mention matters only if its layer may be named first by a later one.
    deciding: dict[Condition, None] = {}
    named_under: dict[LayerPath, list[Condition]] = {}
    for mention in cascade.mentions:
        for depth in range(len(mention.layer)):
            earlier = named_under.setdefault(mention.layer[: depth + 1], [])
            if ALWAYS not in earlier and mention.condition not in earlier:
                deciding.update(dict.fromkeys(earlier))
                earlier.append(mention.condition)
    conditions = list(deciding)[:_MAX_CONDITIONS]
    for truths in product((True, False), repeat=len(conditions)):
        false = [condition for condition, holds in zip(conditions, truths, strict=True) if not holds]
        case = all_of(negate(condition) if condition in false else condition for condition in conditions)
        if example(case) is not None:
            yield Ordering(cascade, case, [mention for mention in cascade.mentions if mention.condition not in false])
