"""Whether every match of one selector is a match of another, in any markup."""

from collections import defaultdict
from collections.abc import Container, Iterable

from tiebreak.cascade.matching import attribute_matches
from tiebreak.cascade.selectors import SCOPE, Selector, Simple, required_names, simples

_EITHER = ("is", "where")
_IMPLIED_BY = {
    "focus-within": ("focus", "focus-visible"), "focus": ("focus-visible",), "any-link": ("link", "visited"),
    "first-child": ("only-child",), "last-child": ("only-child",),
}  # fmt: skip
_MAX_CHAIN = 12  # the search is exponential in this


def covers(wide: Selector, narrow: Selector) -> bool:
    """True only where it is certain."""
    if wide.pseudo_element != narrow.pseudo_element:
        return False
    if wide.scope or narrow.scope:  # :scope means another element in each, and proximity may differ
        if wide.scope or SCOPE in simples(wide):
            return wide == narrow
    return _embeds(wide, len(wide.combinators), narrow, len(narrow.combinators))


def _embeds(wide: Selector, at: int, narrow: Selector, on: int) -> bool:
    """Whether the element that matches `narrow` up to compound `on` matches `wide` up to compound `at`."""
    if on > _MAX_CHAIN or not all(_implied(simple, narrow, on) for simple in wide.compounds[at]):
        return False
    if at == 0:
        return True
    wanted = wide.combinators[at - 1]
    for left in reversed(range(on)):
        combinator = narrow.combinators[left]
        fits = combinator == wanted or (wanted, combinator) in ((" ", ">"), ("~", "+"))
        if fits and _embeds(wide, at - 1, narrow, left):
            return True
        if wanted == "+" or (wanted != " " and combinator in " >"):
            break
    return False


def _implied(simple: Simple, narrow: Selector, on: int) -> bool:
    compound = narrow.compounds[on]
    if simple in compound:
        return True
    if simple.kind == ":" and simple.name in _EITHER:
        if any(_embeds(each, len(each.combinators), narrow, on) for each in simple.selectors):
            return True
    elif simple.kind == ":" and simple.name == "not":
        excluded = [each for own in compound if own.kind == ":" and own.name == "not" for each in own.selectors]
        if all(any(covers(wider, each) for wider in excluded) for each in simple.selectors):
            return True
    for own in compound:
        if own.kind == ":" and own.name in _EITHER and own.selectors:
            if all(_implied(simple, each, len(each.combinators)) for each in own.selectors):
                return True
        elif own.kind == simple.kind == "[" and own.name == simple.name:
            if not simple.operator or (own.operator == "=" and attribute_matches(simple, own.value)):
                return True
        elif own.kind == simple.kind == ":" and own.name in _IMPLIED_BY.get(simple.name, ()):
            return True
    return False


class SelectorIndex:
    """Finds the selectors that cover a given one, or that it covers, without trying them all."""

    def __init__(self) -> None:
        self._names: dict[Selector, frozenset[Simple]] = {}
        self._mentioning: defaultdict[Simple, set[Selector]] = defaultdict(set)
        # Each selector with the names that it requires, under the rarest of them.
        self._filed: defaultdict[Simple | None, dict[Selector, frozenset[Simple]]] = defaultdict(dict)

    def add(self, selectors: Iterable[Selector]) -> None:
        selectors = list(selectors)
        for selector in selectors:
            is_flat = selector.size == len(required_names(selector))
            names = required_names(selector) if is_flat else {s for s in simples(selector) if s.kind not in "[:"}
            self._names[selector] = frozenset(names)
            for name in names:
                self._mentioning[name].add(selector)
        for selector in selectors:
            self._filed[self._rarest(selector)][selector] = required_names(selector)

    def remove(self, selector: Selector) -> None:
        self._filed[None].pop(selector, None)
        for name in self._names.pop(selector):
            self._filed[name].pop(selector, None)
            self._mentioning[name].discard(selector)
            if not self._mentioning[name]:
                del self._mentioning[name], self._filed[name]

    def _rarest(self, selector: Selector) -> Simple | None:
        return min(required_names(selector), key=lambda name: len(self._mentioning.get(name, ())), default=None)

    def maybe_wider(self, narrow: Selector, lighter: Container[Selector] | None = None) -> list[Selector]:
        """A superset of the other selectors that cover this one. Given `lighter`, no others that weigh less."""
        names, weight, box = self._names[narrow], narrow.specificity, narrow.pseudo_element
        return [
            wide
            for name in (None, *names)
            if name in self._filed
            for wide, required in self._filed[name].items()
            if required <= names and wide.pseudo_element == box
            if (lighter is None or wide.specificity >= weight or wide in lighter) and wide != narrow
        ]

    def maybe_narrower(self, wide: Selector) -> list[Selector]:
        """A superset of the selectors that this one covers."""
        rarest, needed = self._rarest(wide), required_names(wide)
        candidates = self._mentioning.get(rarest, ()) if rarest else self._names
        return [narrow for narrow in candidates if needed <= self._names[narrow]]
