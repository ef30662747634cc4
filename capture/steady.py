"""Properties that no variant can change on an element unless a rule sets them, and which are then read only once.

They are known by family, the first word of a longhand's name, each of which has a bit. A family is left out if it
follows another property, as `float` does `position`, or if the browser's own rules give it relative lengths.
"""

from functools import lru_cache

from tiebreak.cascade.properties import is_color, is_inherited, longhands

_FAMILIES = """align animation backdrop background border box clear clip cursor filter flex hyphens isolation justify
letter list mix opacity order outline pointer text touch transition user vertical white will word z""".split()
_BITS = {family: 1 << at for at, family in enumerate(_FAMILIES)}  # at most 31, for JavaScript
ALL_FAMILIES = sum(_BITS.values())
# Chromium passes these down, at least in tables and grids, where the specifications do not call them inherited.
_PASSED_DOWN = sum(_BITS[family] for family in ("border", "justify", "text", "user", "vertical"))
_UPSETTING = frozenset({"all", "zoom", "direction", "writing-mode", "-webkit-writing-mode"})
_FOREIGN = ("--", "-moz-", "-ms-", "-o-")


def _bit(longhand: str) -> int:
    return 0 if is_color(longhand) else _BITS.get(longhand.removeprefix("-webkit-").partition("-")[0], 0)


def families_read(name: str) -> int:
    """Zero for a property that must always be read."""
    bits = set(map(_bit, longhands(name)))
    return 0 if 0 in bits else sum(bits)


@lru_cache(maxsize=4096)
def families_set(name: str) -> tuple[int, int]:
    """Those that a declaration can change on its element, and on the elements inside it."""
    if name in _UPSETTING or not (longhands(name) or name.startswith(_FOREIGN)):  # a newer browser may know it
        return ALL_FAMILIES, ALL_FAMILIES
    own = sum({_bit(each) for each in longhands(name)})
    return own, sum({_bit(each) for each in longhands(name) if is_inherited(each)}) | own & _PASSED_DOWN
