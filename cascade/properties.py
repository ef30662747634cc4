"""What Chromium knows of each property. scripts/generate_css_data.py writes the table."""

import re
from functools import cache, lru_cache
from pkgutil import get_data

from msgspec import Struct, json


class Property(Struct, frozen=True):
    longhands: tuple[str, ...]
    kinds: str
    keywords: str
    initial: str = ""
    inherited: bool = True
    group: str = ""


class _Table(Struct):
    colors: frozenset[str]
    pseudos: frozenset[str]
    properties: dict[str, Property]


_TABLE = json.decode(get_data("tiebreak.cascade", "data/css.json") or b"", type=_Table)
PROPERTIES, COLORS, PSEUDOS = _TABLE.properties, _TABLE.colors, _TABLE.pseudos
FLOW_PROPERTIES = frozenset({"direction", "writing-mode"})
_ALL = tuple(
    name
    for name, entry in PROPERTIES.items()
    if entry.longhands == (name,) and name not in ("direction", "unicode-bidi")
)

# An element's writing mode and direction, such as "horizontal-tb ltr". Empty where they are unknown.
Flow = str
LEFT_TO_RIGHT: Flow = "horizontal-tb ltr"
_BLOCK_SIDES = {"horizontal-tb": ("top", "bottom"), "vertical-rl": ("right", "left"), "vertical-lr": ("left", "right")}
FLOWS = tuple(f"{mode} {direction}" for mode in _BLOCK_SIDES for direction in ("ltr", "rtl"))


def longhands(name: str) -> tuple[str, ...]:
    """All that a declaration of this property sets or resets. Nothing, for one that Chromium does not know."""
    if name.startswith("--"):
        return (name,)
    if name == "all":
        return _ALL
    return PROPERTIES[name].longhands if name in PROPERTIES else ()


def is_color(longhand: str) -> bool:
    return longhand in ("color", "fill", "stroke") or longhand.endswith("-color")


def is_inherited(longhand: str) -> bool:
    return longhand not in PROPERTIES or PROPERTIES[longhand].inherited


@cache
def accepted(name: str) -> tuple[frozenset[str], frozenset[str]]:
    """The kinds of value and the keywords that a known property takes on their own."""
    return frozenset(PROPERTIES[name].kinds.split()), frozenset(PROPERTIES[name].keywords.split())


@lru_cache(maxsize=16384)
def targets(name: str, flow: Flow) -> dict[str, str]:
    """For each physical longhand that a property sets in this flow, the longhand that it is set through."""
    return {physical(longhand, flow): longhand for longhand in longhands(name)}


def physical(longhand: str, flow: Flow) -> str:
    mode, _, direction = flow.partition(" ")
    if mode not in _BLOCK_SIDES or longhand not in PROPERTIES or not PROPERTIES[longhand].group:
        return longhand
    horizontal = mode == "horizontal-tb"
    inline = ("left", "right") if horizontal else ("top", "bottom")
    sides = {"block": _BLOCK_SIDES[mode], "inline": inline[::-1] if direction == "rtl" else inline}

    def side(axis: str, edge: str) -> str:
        return sides[axis][edge == "end"]

    if found := re.search(r"(block|inline)-(start|end)", longhand):
        mapped = longhand.replace(found[0], side(found[1], found[2])).removeprefix("inset-")
    elif found := re.search(r"(start|end)-(start|end)", longhand):
        corner = side("block", found[1]), side("inline", found[2])
        mapped = longhand.replace(found[0], "-".join(corner if horizontal else corner[::-1]))
    elif found := re.search(r"(block|inline)(-size)?", longhand):
        names = ("height", "width") if found[2] else ("y", "x")
        mapped = longhand.replace(found[0], names[(found[1] == "inline") == horizontal])
    else:
        return longhand
    return mapped if mapped in PROPERTIES else longhand
