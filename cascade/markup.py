"""A page's elements, and the styles and scripts that it loads."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import turbohtml
from msgspec import Struct

from tiebreak.cascade.findings import Flaw
from tiebreak.cascade.templates import UNKNOWN, Rendering
from tiebreak.cascade.text import Lines, Span, conflict_marker, shorten

_START_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+'|["'])*+>?""")
_UNCLOSED_TAG = re.compile(r"(</?[A-Za-z][\w-]*+)[^>]*+\Z")
_WORDS = re.compile(r"[^ \t\n\r\f]+")


class Element(Struct, frozen=True, gc=False):
    tag: str
    attributes: dict[str, str]
    classes: tuple[str, ...]
    parent: int  # an index in its document, or -1
    has_text: bool = True

    def __str__(self) -> str:
        shown = {"id": self.attributes.get("id"), "class": " ".join(name.partition("\0")[0] for name in self.classes)}
        attributes = "".join(f' {name}="{shorten(value)}"' for name, value in shown.items() if value)
        return f"<{self.tag or 'element'}{attributes}>".replace(UNKNOWN, "…")


class Reference(Struct, frozen=True):
    """A <link>, a <style> or a <script>."""

    tag: str
    url: str  # empty where the content is inline
    span: Span  # of the tag, or of the inline content
    media: str = ""
    guard: str = ""  # names what else must be so for it to load


class Document(Struct, frozen=True, eq=False):
    file: str
    elements: list[Element]  # in document order
    span: Callable[[int], Span]  # of an element's start tag
    references: tuple[Reference, ...] = ()
    base: str = ""
    is_whole: bool = False  # a whole page, and not a part of one
    has_known_siblings: bool = True
    flaws: tuple[Flaw, ...] = ()


def words(text: str) -> list[str]:
    return _WORDS.findall(text)


@lru_cache(maxsize=8192)
def _shared(tag: str, *written: tuple[str, str | None]) -> tuple[str, dict[str, str], tuple[str, ...]]:
    """One copy of a start tag's name, attributes and classes: pages repeat the same ones thousands of times."""
    attributes = {name.lower(): value or "" for name, value in written}
    return tag, attributes, tuple(name for name in words(attributes.get("class", "")) if UNKNOWN not in name)


def parse_markup(file: str, rendering: Rendering) -> Document:
    text = rendering.text
    is_whole = re.search(r"<(!doctype|html|head|body)[\s>]", text, re.I) is not None
    tree = turbohtml.parse(text, scripting=True)
    lines = cache(lambda: Lines(text))
    elements: list[Element] = []
    positions: list[tuple[int, int] | None] = []
    references: list[Reference] = []
    index_of: dict[object, int] = {}
    base = ""

    def tag_bounds(index: int) -> tuple[int, int]:
        line, column = positions[index] or (1, 0)
        start = lines().offset(line - 1, column)
        tag = _START_TAG.match(text, start) if positions[index] else None
        return start, tag.end() if tag else start

    for node in tree.iter_elements():
        tag, position = node.tag.lower(), node.position
        if position is None and not is_whole and tag in ("html", "head", "body"):
            continue
        tag, attributes, classes = _shared(tag, *[(name, node.attr(name)) for name in node.attrs])
        index_of[node] = len(elements)
        elements.append(Element(tag, attributes, classes, index_of.get(node.parent, -1), len(node) > 0))
        positions.append(position)
        if tag not in ("link", "style", "script", "base") or node.closest("html") is None:  # inert in a <template>
            continue
        base = base or (attributes.get("href", "") if tag == "base" else "")
        start, end = tag_bounds(len(elements) - 1)
        relations = attributes.get("rel", "").lower().split()
        url = attributes.get("src" if tag == "script" else "href", "").strip()
        is_css = attributes.get("type", "").lower() in ("", "text/css")
        is_preloaded = "preload" in relations and "stylesheet" in attributes.get("onload", "")
        if tag == "link" and url and is_css and ("stylesheet" in relations or is_preloaded):
            is_optional = "alternate" in relations or "disabled" in attributes
            guard = rendering.piece(start).guard or url * is_optional
            references.append(Reference(tag, url, rendering.span(start, end), attributes.get("media", ""), guard))
        elif tag == "script" and url:
            references.append(Reference(tag, url, rendering.span(start, end)))
        elif tag == "script" or (tag == "style" and is_css):
            closing = re.compile(rf"</{tag}[\s/>]|\Z", re.I).search(text, end)
            content = rendering.span(end, closing.start() if closing else end)
            references.append(Reference(tag, "", content, attributes.get("media", ""), rendering.piece(start).guard))

    def span(index: int) -> Span:
        return rendering.span(*tag_bounds(index))

    return Document(file, elements, span, tuple(references), base, is_whole, flaws=tuple(_flaws(rendering)))


def _flaws(rendering: Rendering) -> Iterator[Flaw]:
    text = rendering.text
    if rendering.refusal:
        yield Flaw("limit", rendering.span(0, 0), rendering.refusal)
    if marker := conflict_marker(text):
        yield Flaw("conflict", rendering.span(*marker))
    if opening := _UNCLOSED_TAG.match(text, text.rfind("<")):
        yield Flaw("cut short", rendering.span(*opening.span(1)), "tag")
