"""Builds, from a selector, markup that matches it."""

import re
from functools import lru_cache

from msgspec import Struct, field

from tiebreak.cascade.markup import Document, Element
from tiebreak.cascade.selector_parser import as_nth, parse_selector
from tiebreak.cascade.selectors import ANCHOR, LOCAL, Selector, Simple, simples
from tiebreak.cascade.text import Span

# States that cannot be set from markup. The page rewrites selectors so that an attribute stands for each.
FORCED = "hover active focus focus-visible focus-within target autofill user-valid user-invalid fullscreen modal"
FORCED_STATES = (*FORCED.split(), "popover-open")
FORCE = "data-tiebreak-"
# What `bench` builds just as `benchSelectors` would.
PLAIN_SELECTOR = re.compile(
    r"(?:(?!(?:html|body)\b)(?:[a-z][a-z\d-]*)?(?:[.#][A-Za-z_][\w-]*+)*+(?<=[\w-])(?: > | |\Z))++", re.A
)
_MAX_SIBLINGS = 200
_SPREADS = {"hover": "hover", "active": "active", "focus": "focus-within", "focus-visible": "focus-within"}
_SPREADS["focus-within"] = "focus-within"
_NEEDS: dict[str, tuple[str, dict[str, str]]] = {  # the tag to use if none is named, and attributes
    "link": ("a", {"href": "#"}), "any-link": ("a", {"href": "#"}), "open": ("details", {"open": ""}),
    "checked": ("input", {"type": "checkbox", "checked": "", "selected": ""}),
    "default": ("input", {"type": "checkbox", "checked": ""}), "indeterminate": ("input", {"type": "radio"}),
    "disabled": ("input", {"disabled": ""}), "enabled": ("input", {}), "optional": ("input", {}),
    "required": ("input", {"required": ""}), "valid": ("input", {}), "invalid": ("input", {"required": ""}),
    "read-write": ("input", {}), "read-only": ("", {"readonly": ""}),
    "placeholder-shown": ("input", {"placeholder": "x"}), "::placeholder": ("input", {"placeholder": "x"}),
    "in-range": ("input", {"type": "number", "min": "0", "value": "1"}),
    "out-of-range": ("input", {"type": "number", "min": "2", "value": "1"}),
    "::file-selector-button": ("input", {"type": "file"}),
}  # fmt: skip
_OPPOSITE = {"enabled": "disabled", "valid": "invalid", "optional": "required", "read-only": "read-write"}


class Node(Struct, omit_defaults=True):
    tag: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)
    text: str = ""
    is_subject: bool = False


@lru_cache(maxsize=16384)
def plain_bench(selector: str) -> Node:
    """The chain that the `bench` key stands for: an element a compound, and whatever is not a name left out."""
    root = Node("html", children=[node := Node("body")])
    for compound in re.findall(r"[^\s>]+", selector):
        tag = re.match(r"[a-z][\w-]*", compound, re.I | re.A)
        node.children.append(node := Node(tag[0].lower() if tag else "div"))
        for id_, name, key, value in re.findall(
            r"""#([\w-]+)|\.([\w-]+)|\[([^\]=]+)(?:=["']?(.*?)["']?)?\]""", compound, re.A
        ):
            if name:
                _add_class(node, name)
            else:
                node.attributes["id" if id_ else key.lower()] = id_ or value
    node.is_subject = node.tag != "body" or bool(selector.strip())
    return root


def _add_class(node: Node, name: str) -> None:
    node.attributes["class"] = " ".join(dict.fromkeys([*node.attributes.get("class", "").split(), name]))


@lru_cache(maxsize=16384)
def benches(text: str) -> tuple[Node, ...]:
    """Documents to try, in order: the page keeps the first whose subject matches. None for an invalid selector."""
    selector = parse_selector(text)
    if selector is None:
        return ()
    choices = max((len(s.selectors) for s in simples(selector) if s.name != "not"), default=1)
    return tuple(_Builder(choice).build(selector) for choice in range(max(1, min(choices, 4))))


def _is_document_part(node: Node) -> bool:
    return node.tag in ("html", "body")


class _Builder:
    def __init__(self, choice: int) -> None:
        self.choice = choice  # which argument of :is() and the like to satisfy
        self.parents: dict[int, Node] = {}
        self.positions: list[tuple[Node, Simple, bool]] = []

    def build(self, selector: Selector) -> Node:
        subject = Node(is_subject=True)
        self.satisfy(selector, subject)
        self.need(subject, selector.pseudo_element)
        if part := re.fullmatch(r"::(-webkit-[\w-]+)((?::[\w-]+)*)", selector.pseudo_element):
            subject.attributes[FORCE + "part"] = part[1]
            subject.attributes.update({FORCE + name: "" for name in part[2].split(":")[1:]})
        top = self.top(subject)
        if not _is_document_part(top) and not top.tag and not top.attributes and top is not subject:
            top.tag = "" if any(node is top for node, _, _ in self.positions) else "body"
        for tag in ("body", "html")[top.tag == "body" :] if top.tag != "html" else ():
            self.adopt(outer := Node(tag), top)
            top = outer
        if not any(child.tag == "body" for child in top.children):
            body, inside, top.children = Node("body"), top.children, []
            self.adopt(top, body)
            for child in inside:
                self.adopt(body, child)
        for node, simple, wanted in sorted(self.positions, key=lambda each: "last" in each[1].name):
            self.position(node, simple, wanted)
        self.spread(top)
        return top

    def top(self, node: Node) -> Node:
        while id(node) in self.parents:
            node = self.parents[id(node)]
        return node

    def adopt(self, parent: Node, child: Node, at: int | None = None) -> Node:
        parent.children.insert(len(parent.children) if at is None else at, child)
        self.parents[id(child)] = parent
        return child

    def parent(self, node: Node) -> Node:
        if id(node) not in self.parents:
            self.adopt(Node(), node)
        return self.parents[id(node)]

    def beside(self, node: Node, after: bool, tag: str = "") -> Node:
        siblings = self.parent(node).children
        at = next(index for index, each in enumerate(siblings) if each is node)
        return self.adopt(self.parent(node), Node(tag), at + after)

    def satisfy(self, selector: Selector, node: Node) -> None:
        for at in reversed(range(len(selector.compounds))):
            for simple in selector.compounds[at]:
                self.simple(simple, node)
            if at:
                combinator = selector.combinators[at - 1]
                is_taken = combinator == " " and self.top(node) is not node and self.top(node).attributes
                node = (
                    self.beside(node, False)
                    if combinator in "+~"
                    else self.parent(self.top(node) if is_taken else node)
                )

    def need(self, node: Node, name: str) -> None:
        tag, attributes = _NEEDS.get(name, ("", {}))
        node.tag = node.tag or tag
        node.attributes = {**attributes, **node.attributes}
        if name == "invalid" and node.tag in ("form", "fieldset"):
            self.need(self.adopt(node, Node()), name)

    def simple(self, simple: Simple, node: Node) -> None:
        name = simple.name.partition(LOCAL)[0]
        argument = simple.selectors[self.choice % len(simple.selectors)] if simple.selectors else None
        if simple.kind == "tag" or (simple.kind == ":" and name in ("root", "scope")):
            node.tag = name if simple.kind == "tag" else "html"
        elif simple.kind == "." or (simple.kind == "[" and name == "class" and simple.value.split()):
            for word in simple.value.split() or [name]:
                _add_class(node, word)
            if simple.operator.startswith(("^", "|")):
                node.attributes["class"] = " ".join(dict.fromkeys([simple.value, *node.attributes["class"].split()]))
        elif simple.kind == "#":
            node.attributes["id"] = name
        elif simple.kind == "[":
            node.attributes[name] = simple.value or node.attributes.get(name, "")
        elif name == "not":
            for excluded in simple.selectors:
                if len(excluded.compounds) == 1 and len(excluded.compounds[0]) == 1:
                    self.avoid(excluded.compounds[0][0], node)
        elif name == "has" and argument:
            for combinator, compound in zip(argument.combinators, argument.compounds[1:], strict=True):
                node = self.beside(node, True) if combinator in "+~" else self.adopt(node, Node())
                for each in compound:
                    self.simple(each, node)
        elif name in FORCED_STATES:
            node.attributes[FORCE + name] = ""
        elif name in ("lang", "dir"):
            node.attributes[name] = simple.value.strip("\"'")
        elif simple != ANCHOR:
            self.positions += [(node, simple, True)] * bool(simple.nth)
            if argument:
                self.satisfy(argument, node)
            else:
                self.need(node, name)

    def avoid(self, simple: Simple, node: Node) -> None:
        if simple.kind == "tag" and simple.name == "div":
            node.tag = node.tag or "span"
        elif simple.kind == ":" and simple.name == "empty":
            node.text = "x"
        elif simple.kind == ":" and (as_nth(simple) or simple.name.startswith("only-")):
            self.positions.append((node, simple, False))
        elif simple.kind == ":" and simple.name in _OPPOSITE:
            self.need(node, _OPPOSITE[simple.name])

    def position(self, node: Node, simple: Simple, wanted: bool) -> None:
        """Adds siblings until the node is, or is not, the nth."""
        name, (step, start) = as_nth(simple) or (simple.name, (0, 1))
        if _is_document_part(node):
            return
        siblings = self.parent(node).children
        at = next(index for index, each in enumerate(siblings) if each is node)
        others = siblings[at + 1 :] if "last" in name else siblings[:at]
        now = 1 + sum(each.tag == node.tag or not name.endswith("type") for each in others)
        hits = {start + step * n for n in range(_MAX_SIBLINGS)}
        for _ in range(next((n for n in range(_MAX_SIBLINGS) if (now + n in hits) == wanted), 0)):
            filler = self.adopt(self.parent(node), Node(node.tag), None if "last" in name else 0)
            if simple.selectors:
                self.satisfy(simple.selectors[0], filler)

    def spread(self, node: Node) -> set[str]:
        """Gives ancestors the states that reach them, and unnamed nodes a tag."""
        node.tag = node.tag or "div"
        states = {name for name in _SPREADS if FORCE + name in node.attributes}
        rising = {_SPREADS[name] for name in states}.union(*map(self.spread, node.children))
        node.attributes.update(
            {FORCE + name: "" for name in sorted(rising | ({"focus"} if "focus-visible" in states else set()))}
        )
        return rising


def as_document(root: Node) -> tuple[Document, int]:
    """The bench as markup for our own matcher, and the index of its subject."""
    elements: list[Element] = []
    subject = 0
    pending = [(root, -1)]
    while pending:
        node, parent = pending.pop()
        subject = len(elements) if node.is_subject else subject
        pending += [(child, len(elements)) for child in reversed(node.children)]
        classes = tuple(node.attributes.get("class", "").split())
        elements.append(Element(node.tag, node.attributes, classes, parent, bool(node.text or node.children)))
    return Document("", elements, lambda index: Span("", 0, 0), is_whole=True), subject
