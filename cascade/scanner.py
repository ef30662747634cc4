"""Finds where CSS constructs end. tinycss2 reads what is inside them, but its nodes have no end offsets."""

import re
from collections.abc import Iterator
from typing import Any

import tinycss2

from tiebreak.cascade.limits import MAX_DEPTH

Token = Any  # tinycss2 ships no types

COMMENT = r"/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/|\Z)"
STRING = "|".join(rf"{quote}(?:[^{quote}\\\n\r\f]++|\\\r\n|\\.)*+{quote}?" for quote in "\"'")
_BARE_URL = r"""(?<=[uU][rR][lL])(?<![\w@#-]...)\((?!\s*["'])(?:[^)\\]++|\\.)*+\)?"""
_OPAQUE = rf"{COMMENT}|{STRING}|\\.?|{_BARE_URL}|/"
_FLAT_BRACKETS = r"""\([^(){}\[\]"'\\/]*+\)|\[[^(){}\[\]"'\\/]*+\]"""
_UP_TO_STRUCTURE = re.compile(rf"""(?:[^(){{}}\[\];"'\\/]++|{_OPAQUE}|{_FLAT_BRACKETS})*+""", re.S)
_UP_TO_COMMA = re.compile(rf"""(?:[^(){{}}\[\],"'\\/]++|{_OPAQUE}|{_FLAT_BRACKETS})*+""", re.S)
_TRIVIA = re.compile(rf"(?:[ \t\n\r\f]++|{COMMENT})*+")
_COMMENTS = re.compile(rf"({STRING}|\\.|{_BARE_URL})|{COMMENT}", re.S)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
SPACE = " \t\n\r\f"


class Invalid(ValueError):
    """The browser would drop this construct."""


class TooLarge(Invalid):
    """It is past one of our limits."""


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    """Where a pattern that may match nothing ends."""
    match = pattern.match(text, position)
    return match.end() if match else position


def skip_trivia(text: str, position: int) -> int:
    return skip(_TRIVIA, text, position)


def find(text: str, position: int, stops: str) -> int:
    """The offset of the next stop outside strings, comments and brackets, or the length of the text."""
    pattern = _UP_TO_COMMA if "," in stops else _UP_TO_STRUCTURE
    expected: list[str] = []
    while (position := skip(pattern, text, position)) < len(text):
        character = text[position]
        if not expected and character in stops:
            return position
        if character in _CLOSERS:
            expected.append(_CLOSERS[character])
        elif expected and character == expected[-1]:
            expected.pop()
        position += 1
    return len(text)


def opens_more(old: str, new: str) -> bool:
    """A guess at whether an edit leaves a bracket or a comment open, which would swallow what follows it."""
    return any(
        new.count(opener) - new.count(closer) > old.count(opener) - old.count(closer)
        for opener, closer in (*_CLOSERS.items(), ("/*", "*/"))
    )


def comma_separated(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each item of a list, without the space around it."""
    start = 0
    while start <= len(text):
        comma = find(text, start, ",")
        start = min(skip_trivia(text, start), comma)
        yield start, start + len(text[start:comma].rstrip(SPACE))
        start = comma + 1


def without_comments(text: str) -> str:
    """The text with each comment turned into as many spaces."""
    if "/*" not in text:
        return text
    return _COMMENTS.sub(lambda match: match[1] or " " * len(match[0]), text)


def comments(text: str) -> list[str]:
    return [match[0] for match in _COMMENTS.finditer(text) if not match[1]]


def tokenize(text: str) -> list[Token]:
    try:
        tokens: list[Token] = tinycss2.parse_component_value_list(text, skip_comments=True)
    except ValueError as error:  # an integer too long for Python
        raise Invalid(str(error)) from error
    level, depth = tokens, 0
    while len(text) > MAX_DEPTH and level:
        level = [inner for token in level for inner in getattr(token, "arguments", getattr(token, "content", ()))]
        if (depth := depth + 1) > MAX_DEPTH:
            raise Invalid(f"brackets nest more than {MAX_DEPTH} deep")
    return tokens


def significant(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.type != "whitespace"]


def split_tokens(tokens: list[Token], separator: str = ",") -> list[list[Token]]:
    groups: list[list[Token]] = [[]]
    for token in tokens:
        if token.type == "literal" and token.value == separator:
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def keyword(token: Token) -> str:
    """An identifier in lower case, or the empty string for any other token."""
    return str(token.lower_value) if token.type == "ident" else ""


def source(tokens: list[Token]) -> str:
    return str(tinycss2.serialize(tokens)).strip(SPACE)
