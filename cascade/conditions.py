"""Reads the preludes of @media, @container and @supports into formulas."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from tiebreak.cascade.logic import ALWAYS, NEVER, Condition, all_of, any_of, both, compare, flag, negate
from tiebreak.cascade.properties import longhands
from tiebreak.cascade.scanner import Invalid, Token, keyword, significant, source, split_tokens, tokenize
from tiebreak.cascade.selector_parser import parse_selector
from tiebreak.cascade.shorthands import expand
from tiebreak.cascade.values import PIXELS

# When a query is true, and when it is false. One that the browser cannot answer is neither.
Answer = tuple[Condition, Condition]

# Each feature's values, the usual one first. "none" and "no-preference" are false on their own.
_DISCRETE = {
    "orientation": "landscape portrait", "prefers-color-scheme": "light dark",
    "hover": "hover none", "any-hover": "hover none", "pointer": "fine coarse none",
    "prefers-reduced-motion": "no-preference reduce", "prefers-reduced-transparency": "no-preference reduce",
    "prefers-contrast": "no-preference more less custom", "forced-colors": "none active",
    "scripting": "enabled initial-only none", "update": "fast slow none", "scan": "progressive interlace",
    "display-mode": "browser fullscreen standalone minimal-ui picture-in-picture window-controls-overlay",
    "overflow-block": "scroll paged none", "overflow-inline": "scroll none",
}  # fmt: skip
_OVERLAPPING = {"any-pointer", "color-gamut", "dynamic-range", "grid", "-webkit-transform-3d", "device-posture"}
_LENGTHS = {"width", "height", "device-width", "device-height", "inline-size", "block-size"}
_NUMERIC = _LENGTHS | {"aspect-ratio", "device-aspect-ratio", "resolution", "color", "color-index", "monochrome"}
_RESOLUTIONS = {"dppx": 1, "x": 1, "dpi": 1 / 96, "dpcm": 2.54 / 96}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}


def _certain(condition: Condition) -> Answer:
    return condition, negate(condition)


def _unknown(text: str) -> Answer:
    """False in Chromium, even negated, though another browser may understand it."""
    return flag(f"unknown {text}", False), flag(f"unknown not {text}", False)


def _boolean(tokens: list[Token], leaf: Callable[[Token], Answer]) -> Answer:
    if len(tokens) == 2 and keyword(tokens[0]) == "not":
        return _boolean(tokens[1:], leaf)[::-1]
    joiners = {keyword(token) for token in tokens[1::2]}
    if len(tokens) % 2 == 0 or joiners not in (set(), {"and"}, {"or"}):
        raise Invalid(source(tokens))
    answers = []
    for token in tokens[::2]:
        if token.type not in ("() block", "function"):
            raise Invalid(source(tokens))
        inner = significant(token.content) if token.type == "() block" else []
        is_group = inner and (inner[0].type == "() block" or keyword(inner[0]) == "not" or _is_query(inner[0]))
        answers.append(_boolean(inner, leaf) if is_group else leaf(token))
    true, false = zip(*answers, strict=True)
    return (any_of(true), all_of(false)) if joiners == {"or"} else (all_of(true), any_of(false))


def _is_query(token: Token) -> bool:
    return bool(token.type == "function" and token.lower_name in ("selector", "style", "scroll-state"))


def _feature(subject: str, token: Token) -> Answer:
    """A test of the viewport, or of the container that `subject` names."""
    text = " ".join(source([token]).split())
    if token.type == "function":
        return _certain(flag(subject + text)) if subject else _unknown(text)
    operands: list[list[Token]] = [[]]
    signs: list[str] = []
    for each in significant(token.content):
        if each.type != "literal" or each.value not in (":", "<", ">", "="):
            operands[-1].append(each)
        elif operands[-1] or not signs:
            signs.append(each.value)
            operands.append([])
        else:
            signs[-1] += each.value
    names = [keyword(operand[0]) if len(operand) == 1 else "" for operand in operands]
    name = re.sub(r"-webkit-(min-|max-|)device-pixel-ratio", r"\1resolution", names[0])
    if name in _DISCRETE and signs in ([], [":"]):
        choices = tuple(_DISCRETE[name].split())
        wanted = [names[1]] if signs else [choice for choice in choices if choice not in ("none", "no-preference")]
        if set(wanted) <= set(choices):
            return _certain(any_of(Condition("=", (), subject + name, choice, choices) for choice in wanted))
    if name in _OVERLAPPING:
        return _certain(flag(text.lower().replace(" ", "")))
    if name in _NUMERIC and not signs:
        return _certain(compare(subject + name, ">", 0))
    if signs == [":"]:
        sign = {"min-": ">=", "max-": "<="}.get(name[:4], "=")
        comparisons = [(name if sign == "=" else name[4:], sign, operands[1])]
    elif signs and set(signs) <= set(_MIRRORED) and len(signs) < 3:
        middle = 0 if name in _NUMERIC else 1
        comparisons = [(names[1], _MIRRORED[signs[0]], operands[0])] if middle else []
        comparisons += [(names[middle], signs[-1], operands[-1])] if middle < len(signs) else []
    else:
        return _unknown(text)
    bounds = [_bound(subject, *comparison) for comparison in comparisons]
    return _unknown(text) if None in bounds else _certain(all_of(filter(None, bounds)))


def _bound(subject: str, name: str, sign: str, operand: list[Token]) -> Condition | None:
    if name not in _NUMERIC or not operand:
        return None
    variable, first = subject + name, operand[0]
    if [token.type for token in operand] == ["number", "literal", "number"] and operand[2].value:
        return compare(variable, sign, first.value / operand[2].value)
    if len(operand) > 1 or first.type not in ("number", "dimension", "function"):
        return None
    if first.type == "number":
        return None if name in _LENGTHS and first.value else compare(variable, sign, first.value)
    # A media query's em is the browser's default size. A container's depends on its font.
    factors = {**PIXELS, **({} if subject else {"em": 16, "rem": 16})} if name in _LENGTHS else _RESOLUTIONS
    if first.type == "function":
        return flag(f"{variable} {sign} {source(operand)}")
    if first.lower_unit in factors:
        return compare(variable, sign, round(first.value * factors[first.lower_unit], 6))
    is_length = name in _LENGTHS and expand("margin-top", source(operand))
    return compare(f"{variable} in {first.lower_unit}", sign, first.value) if is_length else None


def _media_query(tokens: list[Token]) -> Condition:
    leaf = partial(_feature, "")
    words = [keyword(token) for token in tokens] + [""]
    at = 1 if words[0] in ("not", "only") else 0
    if not tokens or not words[at]:
        return _boolean(tokens, leaf)[0]
    medium = ALWAYS if words[at] == "all" else NEVER
    if words[at] in ("screen", "print"):
        medium = Condition("=", (), "medium", words[at], ("screen", "print"))
    true, false = _certain(medium)
    if rest := tokens[at + 1 :]:
        if words[at + 1] != "and" or "or" in words:
            raise Invalid(source(tokens))
        holds, fails = _boolean(rest[1:], leaf)
        true, false = both(true, holds), any_of((false, fails))
    return false if words[0] == "not" else true


@lru_cache(maxsize=4096)
def media(text: str) -> Condition:
    def query(tokens: list[Token]) -> Condition:
        try:
            return _media_query(tokens)
        except Invalid:
            return _unknown(source(tokens))[0]

    try:
        tokens = significant(tokenize(text))
    except Invalid:
        return NEVER
    return any_of(map(query, split_tokens(tokens))) if tokens else ALWAYS


@lru_cache(maxsize=4096)
def container(text: str) -> Condition:
    def query(tokens: list[Token]) -> Condition:
        named = bool(tokens) and keyword(tokens[0]) not in ("", "not")
        # A query goes to the nearest container that can answer all of it, so other axes may mean another one.
        axes = "size" if re.search("height|block-size|aspect-ratio|orientation", source(tokens), re.I) else "inline"
        subject = f"container {tokens[0].value if named else ''} ({axes}) "
        rest = tokens[named:]
        return both(flag(subject), _boolean(rest, partial(_feature, subject))[0] if rest or not named else ALWAYS)

    return any_of(map(query, split_tokens(significant(tokenize(text)))))


def _support(token: Token) -> Answer:
    known = None
    if token.type == "() block":
        name, colon, value = source(token.content).partition(":")
        name = name.strip() if name.startswith("--") else name.strip().lower()
        known = bool(colon and longhands(name) and expand(name, value.strip()))
    elif token.lower_name == "selector":
        known = parse_selector(source(token.arguments)) is not None
    return _certain(flag("supports " + "".join(source([token]).lower().split()), known))


@lru_cache(maxsize=4096)
def supports(text: str) -> Condition:
    return _boolean(significant(tokenize(text)), _support)[0]
