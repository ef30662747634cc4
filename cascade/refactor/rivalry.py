"""Whether two declarations can tie. A warning needs evidence that they do; an edit needs proof that they cannot."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tiebreak.cascade.overlap import covers
from tiebreak.cascade.properties import FLOWS, longhands, physical, targets
from tiebreak.cascade.selectors import Compound, Selector
from tiebreak.cascade.sheet import Declaration

_PREFIX = re.compile(r"\A(-(webkit|moz|ms|o|khtml|epub)-|[*_])")


@lru_cache(maxsize=16384)
def reach(name: str) -> frozenset[str]:
    """The longhands that a property can set, in any writing mode and in any browser."""
    plain = _PREFIX.sub("", name)
    names = {*longhands(name), *(longhands(plain) or (plain,))}
    return frozenset(physical(longhand, flow) for longhand in names for flow in FLOWS)


def disputed(one: Declaration, other: Declaration) -> str | None:
    """A longhand to which the two can give different values with equal weight."""
    if one.important != other.important or reach(one.name).isdisjoint(reach(other.name)):
        return None
    if (one.name, one.value, one.folder) == (other.name, other.value, other.folder):
        return None
    is_plain = not _PREFIX.match(one.name) and not _PREFIX.match(other.name)
    if not (is_plain and one.longhands and other.longhands):  # what Chromium drops, another browser may take
        return min(reach(one.name) & reach(other.name))
    for flow in FLOWS:
        theirs = targets(other.name, flow)
        for longhand, through in targets(one.name, flow).items():
            if longhand in theirs and one.longhands[through] != other.longhands[theirs[longhand]]:
                return longhand
    return None


def weight(selector: Selector) -> object:
    """Selectors that differ in this never tie."""
    return selector.specificity, selector.pseudo_element.rpartition("::")[2].partition(":")[0].partition("(")[0]


def can_meet(one: Selector, other: Selector) -> bool:
    """False only where it is certain that no element, in any markup, matches both."""
    if bool(one.scope) != bool(other.scope):  # they may meet, but proximity then decides
        return False
    return not any(_clash(a, b) or _clash(b, a) for a, b in _on_one_element(one, other))


def _on_one_element(one: Selector, other: Selector) -> Iterator[tuple[Compound, Compound]]:
    """The subjects, and then each pair of compounds that the same step leads to."""
    yield one.compounds[-1], other.compounds[-1]
    for back, (a, b) in enumerate(zip(one.combinators[::-1], other.combinators[::-1], strict=False), 2):
        if a != b or a not in ">+":
            return
        yield one.compounds[-back], other.compounds[-back]


def _clash(one: Compound, other: Compound) -> bool:
    for simple in one:
        if simple.kind in ("tag", "#"):
            # In quirks mode an id matches in any letter case.
            if any(each.kind == simple.kind and each.name.lower() != simple.name.lower() for each in other):
                return True
        elif simple.kind == "[" and simple.operator == "=":
            tests = (each for each in other if (each.kind, each.name, each.operator) == ("[", simple.name, "="))
            if any(each.value.lower() != simple.value.lower() for each in tests):
                return True
        elif simple.kind == ":" and simple.name == "not":
            whole = Selector((other,), (), (0, 0, 0))
            if any(covers(excluded, whole) for excluded in simple.selectors):
                return True
    return False
