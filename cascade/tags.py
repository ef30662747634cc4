"""Finds tags in JSX, Vue, Svelte, templates and strings, where no HTML parser applies."""

import re

from msgspec import Struct

from tiebreak.cascade.limits import MAX_DEPTH
from tiebreak.cascade.scanner import TooLarge

STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
_TAG = re.compile(r"<(/?)([A-Za-z][\w.:-]*+)(?=[\s/>])")
_ATTRIBUTE = re.compile(
    r"""(?:\s++|\{%.{,999}?%\}|<[%?].{,999}?[%?]>|//.*)*+(?:(/?>)|([\w:@#.\[\]()|*-]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>{]*+))?|(?=\{))"""
)
_BRACE = re.compile(rf"{STRING}|[{{}}]", re.S)
_VOID = frozenset("area base br col embed hr img input link meta source track wbr".split())


class Attribute(Struct, frozen=True):
    text: str  # with its quotes or braces
    start: int
    end: int


class Tag(Struct, frozen=True):
    name: str
    start: int
    end: int
    attributes: dict[str, Attribute]
    parent: int  # an index among the file's tags, or -1


def closing_brace(text: str, opening: int) -> int:
    """The offset after the brace that closes the one at `opening`."""
    depth = 0
    for token in _BRACE.finditer(text, opening):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
        if depth > MAX_DEPTH:
            raise TooLarge(f"braces nest more than {MAX_DEPTH} deep")
    return len(text)


def scan_tags(text: str) -> list[Tag]:
    tags: list[Tag] = []
    open_tags: list[int] = []
    for match in _TAG.finditer(text):
        name = match[2]
        if match[1]:
            names = [tags[index].name for index in open_tags[-100:]]
            if name in names:
                del open_tags[-1 - names[::-1].index(name) :]
            continue
        attributes: dict[str, Attribute] = {}
        position = match.end()
        while (part := _ATTRIBUTE.match(text, position)) and not part[1]:
            is_expression = text.startswith("{", part.end()) and not part[3]
            position = closing_brace(text, part.end()) if is_expression else part.end()
            if part[2]:
                value = text[part.end() : position] if is_expression else part[3] or ""
                attributes[part[2]] = Attribute(value, part.start(2), position)
        is_type_argument = re.match(r"[\w$]", text[match.start() - 1 : match.start()]) and name[0].isupper()
        if part and not is_type_argument:
            tags.append(Tag(name, match.start(), part.end(), attributes, open_tags[-1] if open_tags else -1))
            if part[1] == ">" and name not in _VOID:
                open_tags.append(len(tags) - 1)
    return tags
