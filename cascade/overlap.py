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
    if on > _MAX_CHAIN:
        return False
    for simple in wide.compounds[at]:
        if not _implied(simple, narrow, on):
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


def _bare(simple: Simple) -> Simple:
    return Simple("[", simple.name) if simple.operator else simple


def _required(selector: Selector) -> frozenset[Simple]:
    """Names that a selector must have for this one to cover it. With no other, an attribute's will do."""
    return required_names(selector) or frozenset(_bare(each) for each in selector.compounds[-1] if each.kind == "[")


class SelectorIndex:
    """Finds the selectors that cover a given one, or that it covers, without trying them all."""

    def __init__(self) -> None:
        self._names: dict[Selector, frozenset[Simple]] = {}
        self._mentioning: defaultdict[Simple, set[Selector]] = defaultdict(set)
        # Each selector with the names that it requires, under its pseudo-element and the rarest of them.
        self._filed: defaultdict[str, dict[Simple | None, dict[Selector, frozenset[Simple]]]] = defaultdict(dict)

    def add(self, selectors: Iterable[Selector]) -> None:
        selectors = list(selectors)
        for selector in selectors:
            names = required_names(selector)
            if selector.size != len(names):
                more = [_bare(each) for each in simples(selector) if each.kind != ":" and each not in names]
                names = names.union(more) if more else names
            self._names[selector] = names
            for name in names:
                self._mentioning[name].add(selector)
        for selector in selectors:
            required = _required(selector)
            self._filed[selector.pseudo_element].setdefault(self._rarest(required), {})[selector] = required

    def remove(self, selector: Selector) -> None:
        names, filed = self._names.pop(selector), self._filed[selector.pseudo_element]
        for name in filed.keys() & (None, *names):
            if filed[name].pop(selector, None) is not None and not filed[name]:
                del filed[name]
        for name in names:
            self._mentioning[name].discard(selector)
            if not self._mentioning[name]:
                del self._mentioning[name]

    def _rarest(self, names: frozenset[Simple]) -> Simple | None:
        return min(names, key=lambda name: len(self._mentioning.get(name, ())), default=None)

    def maybe_wider(self, narrow: Selector, lighter: Container[Selector] | None = None) -> list[Selector]:
        """A superset of the other selectors that cover this one. Given `lighter`, no others that weigh less."""
        names, weight, filed = self._names[narrow], narrow.specificity, self._filed[narrow.pseudo_element]
        return [
            wide
            for name in (None, *names)
            if name in filed
            for wide, required in filed[name].items()
            if required <= names
            if (lighter is None or wide.specificity >= weight or wide in lighter) and wide != narrow
        ]

    def maybe_narrower(self, wide: Selector) -> list[Selector]:
        """A superset of the selectors that this one covers."""
        needed = _required(wide)
        candidates = self._mentioning.get(rarest, ()) if (rarest := self._rarest(needed)) else self._names
        return [narrow for narrow in candidates if needed <= self._names[narrow]]
