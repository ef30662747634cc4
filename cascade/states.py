"""Pseudo-classes that depend on what an element is, or on what the user does with it."""

from collections.abc import Callable

from tiebreak.cascade.forest import Forest
from tiebreak.cascade.logic import ALWAYS, Condition, all_of, any_of, both, compare, flag, negate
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

ANY_ELEMENT = ("hover", "active", "focus-within")  # which also spread to its ancestors
# States, and the elements that can be in each.
DYNAMIC: dict[str, Callable[[Element], bool]] = {
    **dict.fromkeys(ANY_ELEMENT, lambda element: True),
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
# Pseudo-elements that only some elements have, by how their names start.
_HOSTS: dict[str, Callable[[Element], bool]] = {
    "::file-selector-button": lambda element: _type(element) == "file",
    "::placeholder": DYNAMIC["placeholder-shown"],
    "::-webkit-slider": lambda element: _type(element) == "range",
    "::-webkit-search": lambda element: _type(element) == "search",
    "::-webkit-progress": lambda element: element.tag == "progress",
}
VISITED = flag(":visited")
_OPPOSITES = {"link": "visited", "valid": "invalid", "user-valid": "user-invalid"}
_FOCUS_LEVELS = {"focus-within": 1, "focus": 2, "focus-visible": 3}


def host_test(pseudo_element: str) -> Callable[[Element], bool] | None:
    return next((test for name, test in _HOSTS.items() if pseudo_element.startswith(name)), None)


def has_state(selector: Selector) -> bool:
    return any(simple.kind == ":" and simple.name in DYNAMIC for simple in simples(selector))


def state(selector: Selector, where: str = "") -> Condition:
    """What must be going on for the selector to match. `where` names the element, if it is not the subject."""
    needs, is_ancestor = [], False
    for at in reversed(range(len(selector.compounds))):
        compound = selector.compounds[at]
        if at < len(selector.combinators):
            is_ancestor = selector.combinators[at] in " >"
            fixed = (simple for simple in compound if simple.kind != ":")
            # Two names for a sibling often mean one element, which cannot be both checked and not.
            where = " on " + (("".join(map(serialize_simple, fixed)) or "*") if is_ancestor else "a sibling")
        needs += [_need(simple, where, is_ancestor) for simple in compound]
    return all_of(needs)


def _need(simple: Simple, where: str, is_ancestor: bool) -> Condition:
    name = simple.name
    if stateful := [argument for argument in simple.selectors if has_state(argument)]:
        if name not in ("is", "where", "not"):
            return flag(serialize_simple(simple) + where)
        either = any_of(state(argument, where) for argument in stateful)
        return negate(either) if name == "not" else either
    if simple.kind != ":" or name not in DYNAMIC:
        return ALWAYS
    if name in _OPPOSITES:
        return negate(flag(f":{_OPPOSITES[name]}{where}"))
    own = compare(f":focus{where}", ">=", _FOCUS_LEVELS[name]) if name in _FOCUS_LEVELS else flag(f":{name}{where}")
    if name == "indeterminate":  # Chromium never shows a box as both
        return both(own, negate(flag(f":checked{where}")))
    if is_ancestor and name in ANY_ELEMENT:
        return any_of((own, _need(simple, "", False)))
    return own
