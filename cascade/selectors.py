"""Selectors as values: two spellings of one selector are equal."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct
from tinycss2.serializer import serialize_identifier, serialize_string_value

Specificity = tuple[int, int, int]
LOCAL = "\0"  # joins a CSS Module's class to its file's path; no parsed name can hold it


class Simple(Struct, frozen=True, cache_hash=True):
    """One test of an element. `kind` is "tag", "#", ".", "[" or ":"."""

    kind: str
    name: str
    operator: str = ""  # of an attribute, followed by "i" or "s" if it has a flag
    value: str = ""  # of an attribute, or a pseudo-class's plain argument
    selectors: tuple["Selector", ...] = ()
    nth: tuple[int, int] | None = None


Compound = tuple[Simple, ...]


class Scope(Struct, frozen=True, cache_hash=True):
    roots: tuple["Selector", ...]
    limits: tuple["Selector", ...]
    outer: "Scope | None"


class Selector(Struct, frozen=True, cache_hash=True):
    compounds: tuple[Compound, ...]
    combinators: tuple[str, ...]  # between the compounds
    specificity: Specificity
    pseudo_element: str = ""
    scope: Scope | None = None
    size: int = 1  # simple selectors in all, with nesting expanded


SCOPE = Simple(":", "scope")
ANCHOR = Simple(":", "-anchor")  # the element that a :has() argument starts from


def serialize(selector: Selector) -> str:
    """The selector as CSS, without its scope."""
    pieces = []
    for combinator, compound in zip(("", *selector.combinators), selector.compounds, strict=True):
        pieces += [combinator.strip(), "".join(map(serialize_simple, compound)) if compound else "*"]
    return " ".join(filter(None, pieces)) + selector.pseudo_element


def serialize_simple(simple: Simple) -> str:
    name: str = serialize_identifier(simple.name.partition(LOCAL)[0])
    if simple.kind == "[":
        operator, _, flag = simple.operator.partition("=")
        test = f'{operator}="{serialize_string_value(simple.value)}"{flag and " " + flag}' if simple.operator else ""
        return f"[{name}{test}]"
    if simple.kind != ":":
        return simple.kind.removeprefix("tag") + name
    arguments = ", ".join(map(serialize, simple.selectors)) or simple.value
    if simple.nth:
        arguments = "{}n{:+}".format(*simple.nth) + (arguments and f" of {arguments}")
    return "" if simple == ANCHOR else f":{name}({arguments})" if arguments or name in ("is", "where") else f":{name}"


def simples(selector: Selector) -> Iterator[Simple]:
    """Every simple selector in it, arguments included."""
    for compound in selector.compounds:
        for simple in compound:
            yield simple
            for argument in simple.selectors:
                yield from simples(argument)


@lru_cache(maxsize=16384)
def required_names(selector: Selector) -> frozenset[Simple]:
    """The tags, ids and classes that every match needs somewhere along its chain."""
    return frozenset(simple for compound in selector.compounds for simple in compound if simple.kind not in "[:")
