"""Whether Chromium surely takes a value. scripts/generate_css_data.py writes the grammar.

A tree is a keyword, a separator, a <name>, or a list that starts with how it combines the rest.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import product
from pkgutil import get_data
from typing import Any

from msgspec import Raw, Struct, json

from tiebreak.cascade.calc import quantity
from tiebreak.cascade.properties import PROPERTIES, accepted
from tiebreak.cascade.scanner import Invalid, Token, keyword, significant, tokenize
from tiebreak.cascade.values import WIDE_KEYWORDS, is_substituted

Tree = Any
_HEX = re.compile(r"#(?:[\da-f]{3,4}|(?:[\da-f]{2}){3,4})", re.I)
_SUBSTITUTION = re.compile(r"(?<![\w-])(var\(\s*--[^\s,()]+|(env|attr)\(\s*[a-z][\w-]*)\s*(?=[,)])", re.I)
_RESERVED = WIDE_KEYWORDS | {"", "default", "none", "auto", "normal", "span", "only", "infinite"}  # somewhere
_MAX_NESTING = 8  # of brackets; each level takes a dozen of Python's frames


class _Table(Struct):
    productions: dict[str, Raw]
    refused: dict[str, str]  # by property, the keywords and functions that only the specification has


@cache
def _table() -> _Table:
    return json.decode(get_data("tiebreak.cascade", "data/grammar.json") or b"", type=_Table)


@cache
def _production(name: str) -> Tree:
    if name not in _table().productions:
        return None
    tree = json.decode(_table().productions[name])
    is_word_list = tree[0] == "one" and all(isinstance(each, str) and each[0] != "<" for each in tree[1:])
    return frozenset(tree[1:]) if is_word_list else tree


@lru_cache(maxsize=16384)
def is_surely_valid(name: str, value: str) -> bool:
    """For a value that `expand` keeps. False is a doubt: it may be a typo, or syntax that only Chromium knows."""
    if name.startswith("--") or is_substituted(value):
        return not is_substituted(_SUBSTITUTION.sub("(", value))
    if name not in PROPERTIES:
        return value.lower() in WIDE_KEYWORDS
    word = value.lower()
    if word in WIDE_KEYWORDS or word in accepted(name)[1] or ("color" in accepted(name)[0] and _HEX.fullmatch(value)):
        return True
    try:
        tokens = tokenize(value)
    except Invalid:
        return False
    if name.startswith("grid") and not _are_rectangles([each.value for each in tokens if each.type == "string"]):
        return False
    return _Reader(tokens, _table().refused.get(name, "").split()).is_whole(f"<'{name}'>")


def _are_rectangles(areas: list[str]) -> bool:
    """Whether the rows of a grid are equally long, and each name in them fills a rectangle."""
    rows = [re.findall(r"[\w-]+|\.+|\S", row) for row in areas]
    cells: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for y, row in enumerate(rows):
        for x, name in enumerate(row):
            cells[name].append((y, x))
    return all(row and len(row) == len(rows[0]) for row in rows) and all(
        re.match(r"[\w-]", name) and at == [*product(range(at[0][0], at[-1][0] + 1), range(at[0][1], at[-1][1] + 1))]
        for name, at in cells.items()
        if name[0] != "."
    )


class _Reader:
    def __init__(self, tokens: list[Token], refused: list[str], nesting: int = 0) -> None:
        self.tokens, self.refused, self.nesting = significant(tokens), refused, nesting
        self._known: dict[tuple[str, int], set[int]] = {}

    def is_whole(self, tree: Tree) -> bool:
        return self.nesting <= _MAX_NESTING and len(self.tokens) in self.ends(tree, 0)

    def after(self, tree: Tree, starts: Iterable[int]) -> set[int]:
        return {end for start in starts for end in self.ends(tree, start)}

    def ends(self, tree: Tree, at: int) -> set[int]:
        """Where a match that starts at this token can end."""
        match tree:
            case ",":
                return self._comma(at)
            case str() if tree[0] == "<" and (production := _production(tree)) is not None:
                if (tree, at) not in self._known:
                    self._known[tree, at] = self.ends(production, at)
                return self._known[tree, at]
            case ["one", *options]:
                return {end for option in options for end in self.ends(option, at)}
            case ["each", *items]:
                reached = {at}
                for item in items:
                    reached = self.after(item, reached)
                return reached
            case ["some" | "all", *items]:
                return self._any_order(items, at, tree[0] == "all")
            case ["*" | "#", least, most, item]:
                return self._repeated(item, at, least, most or len(self.tokens) + 1, tree[0] == "#")
            case ["!", item]:
                return self.ends(item, at) - {at}
        return {at + 1} if at < len(self.tokens) and self._is(self.tokens[at], tree) else set()

    def _comma(self, at: int) -> set[int]:
        """One that would have nothing on a side must be left out."""
        if at in (0, len(self.tokens)) or self.tokens[at - 1] == ",":
            return {at}
        return {at + 1} if self.tokens[at] == "," and at + 1 < len(self.tokens) else set()

    def _any_order(self, items: list[Tree], at: int, needs_all: bool) -> set[int]:
        found: set[int] = set()
        level = {(frozenset(range(len(items))), at)}
        while level:
            level = {(left - {n}, end) for left, start in level for n in left for end in self.ends(items[n], start)}
            found.update(end for left, end in level if not (needs_all and left))
        return found

    def _repeated(self, item: Tree, at: int, least: int, most: int, has_commas: bool) -> set[int]:
        found, reached = set() if least else {at}, {at}
        for count in range(1, most + 1):
            if has_commas and count > 1:
                reached = {end + 1 for end in reached if self.tokens[end : end + 1] == [","]}
            if not (reached := self.after(item, reached)):
                break
            found |= reached if count >= least else set()
        return found

    def _is(self, token: Token, tree: Tree) -> bool:
        match tree:
            case frozenset():
                return keyword(token) in tree and keyword(token) not in self.refused
            case ["()", name, inside]:
                is_named = token.type == "function" and token.lower_name == name and f"{name}(" not in self.refused
                return is_named and _Reader(token.arguments, self.refused, self.nesting + 1).is_whole(inside)
            case ["[]", inside]:
                return token.type == "[] block" and _Reader(token.content, self.refused).is_whole(inside)
            case ["within", kind, least, most]:
                return _is_primitive(token, kind) and _is_within(token, least, most)
        if tree[0] == "<":
            return _is_primitive(token, tree[1:-1])
        return bool(token == tree if token.type == "literal" else keyword(token) == tree) and tree not in self.refused


def _is_within(token: Token, least: float | None, most: float | None) -> bool:
    if token.type == "function":  # a calculation is clamped, except in a few closed ranges
        return most is None
    return (least is None or token.value >= least) and (most is None or token.value <= most)


def _is_primitive(token: Token, kind: str) -> bool:
    is_zero = token.type == "number" and token.value == 0
    match kind:
        case "zero":
            return bool(is_zero)
        case "integer":
            return bool(token.is_integer if token.type == "number" else quantity(token) == "number")
        case "hex-color":
            return token.type == "hash" and _HEX.fullmatch(f"#{token.value}") is not None
        case "url" if token.type == "function":
            return token.lower_name == "url" and [each.type for each in significant(token.arguments)] == ["string"]
        case "url" | "string":
            return bool(token.type == kind)
        case "custom-ident" | "ident":
            return keyword(token) not in _RESERVED
        case "dashed-ident":
            return keyword(token).startswith("--")
    base, mixed, _ = kind.partition("-percentage")
    return (base == "length" and is_zero) or quantity(token, base if mixed else "percentage") == base
