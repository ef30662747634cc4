"""Selectors that find a page's elements again, and that stay the same while the page changes around them."""

from tinycss2.serializer import serialize_identifier

from tiebreak.cascade.forest import Forest
from tiebreak.cascade.matching import Matcher

_NOT_DRAWN = frozenset("head title meta link style script base template noscript br source track param".split())


def is_drawn(forest: Forest, element: int) -> bool:
    lineage = [forest.elements[each].tag for each in forest.lineage(element)]
    return lineage[-1] == "html" and _NOT_DRAWN.isdisjoint(lineage)


def _compound(forest: Forest, at: int) -> str:
    element = forest.elements[at]
    if element.tag in ("html", "body"):
        return element.tag
    if identifier := element.attributes.get("id"):
        return f"#{serialize_identifier(identifier)}"
    classes = [name for name in element.classes if name != "hidden"][:4]
    is_cased = any(forest.elements[each].tag == "svg" for each in forest.lineage(at)[1:])  # as linearGradient is
    tag = "*" if is_cased else serialize_identifier(element.tag)
    return (tag + "".join(f".{serialize_identifier(name)}" for name in classes)).replace("*.", ".")


def selector_for(matcher: Matcher, element: int) -> str:
    """The shortest selector of ours whose first match is this element."""
    forest = matcher.forest
    for is_counted in (False, True):
        selector = ""
        for at in forest.lineage(element):
            compound = _compound(forest, at)
            siblings = forest.children.get(forest.parent[at], [])
            if is_counted and len(siblings) > 1 and compound != "body":
                earlier = [forest.elements[each].tag for each in siblings if each < at]
                among = " of :not(script)" * ("script" in earlier)  # captures remove scripts
                compound += f":nth-child({len(earlier) - earlier.count('script') + 1}{among})"
            selector = f"{compound} > {selector}" if selector else compound
            if min(matcher.select(selector), default=-1) == element:
                return selector
    return selector
