"""Conditions as formulas, and whether they can hold."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from math import ceil, floor, inf
from typing import Any

from msgspec import Struct

Value = float | str | bool
_COMPARE: dict[str, Callable[[Any, Any], bool]] = {"<": operator.lt, "<=": operator.le, "=": operator.eq}
_FLAG = (False, True)
_MAX_STEPS = 20_000


class Condition(Struct, frozen=True, cache_hash=True):
    """`and`, `or` or `not` of its parts, or a comparison of a variable with a value."""

    operator: str
    parts: tuple["Condition", ...] = ()
    variable: str = ""
    value: Value = True
    choices: tuple[Value, ...] = ()  # all that the variable can be; none for a number
    in_chromium: bool | None = None  # set where the answer depends only on the browser


ALWAYS, NEVER = Condition("and"), Condition("or")


def flag(name: str, in_chromium: bool | None = None) -> Condition:
    return Condition("=", variable=name, choices=_FLAG, in_chromium=in_chromium)


def compare(variable: str, sign: str, value: float) -> Condition:
    if sign.startswith(">"):
        return negate(Condition("<" if sign == ">=" else "<=", variable=variable, value=value))
    return Condition(sign, variable=variable, value=value)


def negate(condition: Condition) -> Condition:
    if condition is ALWAYS or condition is NEVER:
        return NEVER if condition is ALWAYS else ALWAYS
    return condition.parts[0] if condition.operator == "not" else Condition("not", (condition,))


def all_of(parts: Iterable[Condition]) -> Condition:
    return _join(ALWAYS, NEVER, parts)


def any_of(parts: Iterable[Condition]) -> Condition:
    return _join(NEVER, ALWAYS, parts)


def both(first: Condition, second: Condition) -> Condition:
    return second if first is ALWAYS else first if second is ALWAYS else all_of((first, second))


def _join(neutral: Condition, decisive: Condition, parts: Iterable[Condition]) -> Condition:
    kept: list[Condition] = []
    for part in parts:
        if part is decisive:
            return decisive
        if part.operator == neutral.operator:
            kept += part.parts
        else:
            kept.append(part)
    distinct = tuple(dict.fromkeys(kept)) if len(kept) > 1 else kept
    return Condition(neutral.operator, tuple(distinct)) if len(distinct) > 1 else distinct[0] if distinct else neutral


def tests(condition: Condition) -> Iterator[Condition]:
    """The comparisons that a condition is made of."""
    if condition.variable:
        yield condition
    for part in condition.parts:
        yield from tests(part)


def _rewrite(condition: Condition, answer: Callable[[Condition], bool | None]) -> Condition:
    if condition.variable:
        result = answer(condition)
        return condition if result is None else ALWAYS if result else NEVER
    if condition.operator == "not":
        return negate(_rewrite(condition.parts[0], answer))
    join = all_of if condition.operator == "and" else any_of
    return join(_rewrite(part, answer) for part in condition.parts)


def given(condition: Condition, values: Mapping[str, Value]) -> Condition:
    """What is left of a condition once these variables are known."""
    return _rewrite(
        condition,
        lambda test: _COMPARE[test.operator](values[test.variable], test.value) if test.variable in values else None,
    )


@lru_cache(maxsize=16384)
def in_chromium(condition: Condition) -> Condition:
    if condition.operator == "and":  # the parts recur far more often than the whole
        return all_of(map(in_chromium, condition.parts))
    return _rewrite(condition, lambda test: test.in_chromium)


class _TooHard(Exception):
    pass


def _search(condition: Condition, whole_pixels: bool, steps: Iterator[int]) -> dict[str, Value] | None:
    if condition is ALWAYS or condition is NEVER:
        return {} if condition is ALWAYS else None
    if next(steps, None) is None:
        raise _TooHard
    parts = condition.parts if condition.operator == "and" else ()
    literals = [(part.parts[0], False) if part.operator == "not" else (part, True) for part in parts]
    if forced := {test.variable: holds for test, holds in literals if test.choices == _FLAG}:
        rest = _search(given(condition, forced), whole_pixels, steps)
        return None if rest is None else {**forced, **rest}
    first = next(tests(condition))
    choices: Iterable[Value] = first.choices
    if not choices:
        bounds = sorted({0.0, *(float(test.value) for test in tests(condition) if test.variable == first.variable)})
        points = {*bounds, *((low + high) / 2 for low, high in pairwise(bounds)), bounds[-1] + 1}
        if whole_pixels and first.variable in ("width", "height"):
            points = {float(whole(point)) for point in points for whole in (floor, ceil)} - {0.0}
        below = [(float(t.value), holds) for t, holds in literals if t.variable == first.variable and t.operator != "="]
        least = max((bound for bound, holds in below if not holds), default=0)
        most = min((bound for bound, holds in below if holds), default=inf)
        choices = sorted(
            (point for point in points if max(0, least) <= point <= most), reverse=not first.variable.startswith(":")
        )
    for choice in choices:
        rest = _search(given(condition, {first.variable: choice}), whole_pixels, steps)
        if rest is not None:
            return {first.variable: choice, **rest}
    return None


@lru_cache(maxsize=16384)
def example(condition: Condition) -> dict[str, Value] | None:
    """Values under which the condition holds in Chromium, in a viewport of whole pixels. None if none is found."""
    try:
        return _search(in_chromium(condition), True, iter(range(_MAX_STEPS)))
    except _TooHard:
        return None


@lru_cache(maxsize=16384)
def implies(premise: Condition, conclusion: Condition) -> bool:
    """Whether the conclusion is certain to hold with the premise, in any browser and at any zoom."""
    try:
        return _search(both(premise, negate(conclusion)), False, iter(range(_MAX_STEPS))) is None
    except _TooHard:
        return False


def is_equivalent(one: Condition, other: Condition) -> bool:
    return one == other or (implies(one, other) and implies(other, one))
