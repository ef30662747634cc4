"""Expands Django, Jinja, PHP and ERB templates into markup, keeping where each piece came from. Runs no code."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct, field

from tiebreak.cascade.limits import MAX_TEMPLATE_GROWTH, MAX_TEMPLATE_STEPS
from tiebreak.cascade.scanner import TooLarge
from tiebreak.cascade.text import Span

UNKNOWN = "\ue000"  # stands for whatever a template would print
STATIC = "static:"  # starts a URL that is looked up among static files
_MAX_DEPTH = 40
_MAX_RECURSION = 2  # a menu that includes itself has shown every nesting by then
_MAX_RENDERINGS = 3
_PAIRS = ((r"\{#", r"#\}"), (r"\{%", r"%\}"), (r"\{\{", r"\}\}"), ("<%", "%>"))
# No tag runs over the start of another like it, which keeps a file of unclosed ones quick to read.
_TAG = re.compile(
    r"\{%-?\s*comment\b.*?(?:endcomment\s*-?%\}|\Z)|<\?(?:php|=).*?(?:\?>|\Z)|"
    + "|".join(f"{opening}(?:(?!{opening}).)*?{closing}" for opening, closing in _PAIRS),
    re.S,
)
_QUOTED = re.compile(r"""["']([^"'\n]*)["']""")
_STATIC_CALL = re.compile(r"""\b(?:static\s*\(?|url_for\(\s*["'][\w.]*static["']\s*,\s*\w+\s*=)\s*["']([^"']+)["']""")
_STYLESHEET_TAG = re.compile(r"""stylesheet_link_tag\s*\(?\s*["']([^"']+?)(?:\.css)?["']""")

Lookup = Callable[[str, str], tuple[str, str] | None]  # (name, the file that asks) to (path, text)


class Piece(Struct, frozen=True):
    at: int
    file: str
    offset: int
    guard: str  # names the template branch that it depends on, if any


class Rendering(Struct, frozen=True):
    text: str
    pieces: tuple[Piece, ...]
    refusal: str = ""  # why there is no text, if it is past a limit

    def piece(self, at: int) -> Piece:
        return self.pieces[max(0, bisect_right(self.pieces, at, key=lambda piece: piece.at) - 1)]

    def span(self, start: int, end: int) -> Span:
        first, last = self.piece(start), self.piece(max(start, end - 1))
        begin, finish = first.offset + start - first.at, last.offset + end - last.at
        return Span(first.file, begin, finish if last.file == first.file and finish >= begin else begin)


class _Node(Struct):
    kind: str  # text, block, choice, super, include or extends
    offset: int
    text: str = ""
    branches: list[list["_Node"]] = field(default_factory=list)


@lru_cache(maxsize=1024)
def has_tags(text: str) -> bool:
    return _TAG.search(text) is not None


def without_tags(text: str) -> str:
    """The text with each template tag replaced by as many unknowns."""
    return _TAG.sub(lambda tag: UNKNOWN * len(tag[0]), text)


def _classify(tag: str) -> tuple[str, str]:
    """What a tag does: one of _Node's kinds, or "else" or "end", and its argument."""
    body = re.sub(r"\A(\{[%{#]|<\?php|<[?%])[-+]?|[-+]?[%}#?][}>]\Z", "", tag).strip()
    word = re.split(r"[\s(:;]", body, maxsplit=1)[0]
    if tag.startswith(("{#", "<%#")) or word == "comment":
        return "text", ""
    if static := _STATIC_CALL.search(body):
        return "text", STATIC + static[1]
    if sheet := _STYLESHEET_TAG.search(body):
        return "text", f'<link rel="stylesheet" href="{STATIC}{sheet[1]}.css">'
    if tag.startswith("{{"):
        return ("super", "") if re.match(r"block\.super|super\(\)", body) else ("text", UNKNOWN)
    if word in ("extends", "include", "require", "include_once", "require_once") and (name := _QUOTED.search(body)):
        return "extends" if word == "extends" else "include", name[1]
    if tag.startswith("{%"):
        if word == "block":
            return "block", [*body.split(), ""][1]
        if word in ("if", "for", "ifchanged", "macro"):
            return "choice", ""
        if word in ("endblock", "endif", "endfor", "endifchanged", "endmacro"):
            return "end", ""
        prints = word in ("url", "trans", "translate", "cycle", "firstof")
        return ("else", "") if word in ("else", "elif", "empty") else ("text", UNKNOWN * prints)
    if re.match(r"\}?\s*(els(e|if|eif)|when)\b", body):
        return "else", ""
    if re.fullmatch(r"\}|end\w*;?", body):
        return "end", ""
    if re.search(r"([{:]|\bdo(\s*\|.*\|)?)\Z", body) or (tag.startswith("<%") and word in ("if", "unless", "case")):
        return "choice", ""
    return "text", UNKNOWN * (body.startswith("=") or word in ("echo", "print"))


@lru_cache(maxsize=512)
def _parse(text: str) -> list[_Node]:
    root = _Node("block", 0, branches=[[]])
    stack, position = [root], 0
    for tag in _TAG.finditer(text):
        siblings = stack[-1].branches[-1]
        siblings.append(_Node("text", position, text[position : tag.start()]))
        position = tag.end()
        kind, argument = _classify(tag[0])
        if kind == "else":
            stack[-1].branches += [[]] * (stack[-1].kind == "choice")
        elif kind == "end":
            stack = stack[:-1] or stack
        else:
            siblings.append(_Node(kind, tag.start(), argument, [[]]))
            stack += siblings[-1:] * (kind in ("block", "choice"))
    stack[-1].branches[-1].append(_Node("text", position, text[position:]))
    return root.branches[0]


_Definitions = dict[str, list[tuple[str, list[_Node]]]]  # a block's bodies, the most derived first


class _Renderer:
    def __init__(self, lookup: Lookup, pick: int, size: int) -> None:
        self.lookup, self.pick, self.size = lookup, pick, size
        self.including: list[str] = []
        self.texts: list[str] = []
        self.pieces: list[Piece] = []
        self.length = self.steps = 0
        self.most_branches = 1

    def count(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.size + MAX_TEMPLATE_STEPS or self.length > self.size + MAX_TEMPLATE_GROWTH:
            raise TooLarge(
                f"this template grows by over {MAX_TEMPLATE_STEPS:,} pieces or {MAX_TEMPLATE_GROWTH >> 20} MB"
            )

    def template(self, file: str, text: str, guard: str, depth: int) -> None:
        blocks: _Definitions = {}
        for _ in range(_MAX_DEPTH):
            nodes = pending = _parse(text)
            while pending:
                self.count(len(pending))
                for node in pending:
                    if node.kind == "block":
                        blocks.setdefault(node.text, []).append((file, node.branches[0]))
                pending = [inner for node in pending for branch in node.branches for inner in branch]
            parent = next((self.lookup(node.text, file) for node in nodes if node.kind == "extends"), None)
            if parent is None:
                break
            file, text = parent
        self.emit([(file, nodes)], blocks, guard, depth)

    def emit(self, bodies: list[tuple[str, list[_Node]]], blocks: _Definitions, guard: str, depth: int) -> None:
        """Writes the first body. The rest are what `block.super` gives."""
        if not bodies or depth > _MAX_DEPTH:
            return
        file, nodes = bodies[0]
        for node in nodes:
            self.count(1)
            if node.kind == "text" and node.text:
                self.pieces.append(Piece(self.length, file, node.offset, guard))
                self.texts.append(node.text)
                self.length += len(node.text)
            elif node.kind in ("block", "super"):
                self.emit(blocks[node.text] if node.kind == "block" else bodies[1:], blocks, guard, depth + 1)
            elif node.kind == "include" and (found := self.lookup(node.text, file)):
                self.including.append(found[0])
                if self.including.count(found[0]) <= _MAX_RECURSION:
                    self.template(*found, guard, depth + 1)
                self.including.pop()
            elif node.kind == "choice":
                branches = node.branches if len(node.branches) > 1 else [*node.branches, []]
                self.most_branches = max(self.most_branches, len(branches))
                chosen = branches[min(self.pick, len(branches) - 1)]
                self.emit([(file, chosen), *bodies[1:]], blocks, f"{file}:{node.offset}", depth + 1)


def render(file: str, text: str, lookup: Lookup) -> list[Rendering]:
    """The markup with every first branch taken, then every second, so that `if` and `else` never meet."""
    renderings: dict[str, Rendering] = {}
    for pick in range(_MAX_RENDERINGS):
        renderer = _Renderer(lookup, pick, len(text))
        try:
            renderer.template(file, text, "", 0)
        except TooLarge as error:
            return [Rendering("", (Piece(0, file, 0, ""),), str(error))]
        markup = "".join(renderer.texts)
        renderings.setdefault(markup, Rendering(markup, tuple(renderer.pieces) or (Piece(0, file, 0, ""),)))
        if pick + 1 >= renderer.most_branches:
            break
    return list(renderings.values())
