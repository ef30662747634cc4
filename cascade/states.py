"""Pseudo-classes that depend on what an element is, or on what the user does with it."""

from collections.abc import Callable

from tiebreak.cascade.forest import Forest
from tiebreak.cascade.logic import ALWAYS, Condition, all_of, any_of, compare, flag, negate
from tiebreak.cascade.markup import Element
from tiebreak.cascade.selectors import Selector, Simple, serialize_simple, simples

_FIELDS = ("input", "select", "textarea")
_CONTROLS = (*_FIELDS, "button", "fieldset", "optgroup", "option")
_UNTYPED = ("checkbox", "radio", "button", "submit", "reset", "image", "file", "range", "color", "hidden")


def _type(element: Element) -> str:
    return element.attributes.get("type", "text").lower() if element.tag == "input" else ""


def _is_link(element: Element) -> bool:
    return element.tag in ("a", "area") and "href" in element.attributes


def _is_focusable(element: Element) -> bool:
    is_control = element.tag in (*_FIELDS, "button", "summary") and "disabled" not in element.attributes
    return is_control or _is_link(element) or not element.attributes.keys().isdisjoint(("tabindex", "contenteditable"))


def _is_editable(element: Element) -> bool:
    is_text = element.tag == "textarea" or (element.tag == "input" and _type(element) not in _UNTYPED)
    is_locked = "readonly" in element.attributes or "disabled" in element.attributes
    return (is_text and not is_locked) or element.attributes.get("contenteditable") in ("", "true")


def _is_constrained(element: Element) -> bool:
    has_rule = not element.attributes.keys().isdisjoint(("required", "pattern", "min", "max", "minlength"))
    return element.tag == "form" or (element.tag in _FIELDS and (has_rule or _type(element) in ("email", "url")))


def _is_disabled(forest: Forest, index: int) -> bool:
    if forest.elements[index].tag not in _CONTROLS:
        return False
    own, *above = (forest.elements[each] for each in forest.lineage(index))
    holders = (own, *(each for each in above if each.tag in ("fieldset", "optgroup")))
    return any("disabled" in each.attributes for each in holders)


# What the markup alone decides.
FIXED: dict[str, Callable[[Forest, int], bool]] = {
    "root": lambda forest, at: forest.elements[at].tag == "html",
    "empty": lambda forest, at: not forest.elements[at].has_text,
    "defined": lambda forest, at: "-" not in forest.elements[at].tag,
    "any-link": lambda forest, at: _is_link(forest.elements[at]),
    "disabled": _is_disabled,
    "enabled": lambda forest, at: forest.elements[at].tag in _CONTROLS and not _is_disabled(forest, at),
    "required": lambda forest, at: forest.elements[at].tag in _FIELDS and "required" in forest.elements[at].attributes,
    "optional": lambda forest, at: (
        forest.elements[at].tag in _FIELDS and "required" not in forest.elements[at].attributes
    ),
    "read-write": lambda forest, at: _is_editable(forest.elements[at]),
    "read-only": lambda forest, at: not _is_editable(forest.elements[at]),
}

# States, and the elements that can be in each.
DYNAMIC: dict[str, Callable[[Element], bool]] = {
    **dict.fromkeys(("hover", "active", "focus-within"), lambda element: True),
    **dict.fromkeys(("focus", "focus-visible"), _is_focusable),
    **dict.fromkeys(("link", "visited"), _is_link),
    **dict.fromkeys(("valid", "user-valid"), lambda element: element.tag in (*_FIELDS, "form", "fieldset")),
    **dict.fromkeys(("invalid", "user-invalid"), _is_constrained),
    "checked": lambda element: element.tag == "option" or _type(element) in ("checkbox", "radio"),
    "indeterminate": lambda element: element.tag == "progress" or _type(element) in ("checkbox", "radio"),
    "placeholder-shown": lambda element: element.tag in _FIELDS and "placeholder" in element.attributes,
    "autofill": _is_editable,
    "target": lambda element: "id" in element.attributes,
    "open": lambda element: element.tag in ("details", "dialog"),
    "modal": lambda element: element.tag == "dialog",
    "popover-open": lambda element: "popover" in element.attributes,
}
_OPPOSITES = {"link": "visited", "valid": "invalid", "user-valid": "user-invalid"}
_FOCUS_LEVELS = {"focus-within": 1, "focus": 2, "focus-visible": 3}


def is_dynamic(simple: Simple, toggled: frozenset[str]) -> bool:
    return simple.name in (DYNAMIC if simple.kind == ":" else toggled if simple.kind == "." else ())


def has_state(selector: Selector, toggled: frozenset[str]) -> bool:
    return any(is_dynamic(simple, toggled) for simple in simples(selector))


def state(selector: Selector, toggled: frozenset[str], where: str = "") -> Condition:
    """What must be going on for the selector to match. `where` names the element, if it is not the subject."""
    needs, is_ancestor = [], False
    for at in reversed(range(len(selector.compounds))):
        compound = selector.compounds[at]
        if at < len(selector.combinators):
            is_ancestor = selector.combinators[at] in " >"
            fixed = (simple for simple in compound if simple.kind != ":" and not is_dynamic(simple, toggled))
            where = " on " + ("".join(map(serialize_simple, fixed)) or "*")
        needs += [_need(simple, toggled, where, is_ancestor) for simple in compound]
    return all_of(needs)


def _need(simple: Simple, toggled: frozenset[str], where: str, is_ancestor: bool) -> Condition:
    name = simple.name
    if stateful := [argument for argument in simple.selectors if has_state(argument, toggled)]:
        if name not in ("is", "where", "not"):
            return flag(serialize_simple(simple) + where)
        either = any_of(state(argument, toggled, where) for argument in stateful)
        return negate(either) if name == "not" else either
    if not is_dynamic(simple, toggled):
        return ALWAYS
    if simple.kind == ".":
        return flag(f".{name}")
    if name in _OPPOSITES:
        return negate(flag(f":{_OPPOSITES[name]}{where}"))
    own = compare(f":focus{where}", ">=", _FOCUS_LEVELS[name]) if name in _FOCUS_LEVELS else flag(f":{name}{where}")
    if is_ancestor and name in ("hover", "active", "focus-within"):  # these spread up from the subject
        return any_of((own, _need(simple, toggled, "", False)))
    return own
