"""What scripts and components tell of the cascade: their imports, their class lists, the classes they toggle."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from tiebreak.cascade.findings import Flaw
from tiebreak.cascade.limits import MAX_CLASS_EXPRESSION
from tiebreak.cascade.markup import Document, Element, words
from tiebreak.cascade.scanner import TooLarge
from tiebreak.cascade.selectors import LOCAL
from tiebreak.cascade.tags import STRING, Tag, closing_brace, scan_tags
from tiebreak.cascade.templates import UNKNOWN
from tiebreak.cascade.text import Span, conflict_marker

_COMMENT = re.compile(rf"({STRING})|(?<![:\\])//.*|/\*(?:(?!/\*(?!/))[\s\S])*?\*/|<!--(?:(?!<!--)[\s\S])*?-->")
_IMPORT = re.compile(
    r"""\b(?:(?:import|export)\s*+(?!type\b)(?:((?:(?!\b(?:im|ex)port\b)[\w$*\s{},])*?)\bfrom\s*+)?|(require|import)\s*+\(\s*+)["']([^"'\n]+)["']"""
)
_TARGET = (
    r"""(?:document\s*\.\s*)?(?:querySelector(?:All)?|getElementById|\$|jQuery)\(\s*(?:"[^"]*"|'[^']*'|\w+)\s*\)"""
)
_TARGET += r"|document\.(?:body|documentElement)"
_CONSTANT = re.compile(rf"\b(?:const|let|var)\s+([\w$]+)\s*=\s*({STRING}|{_TARGET})\s*(?=[;,\n])")
_TOGGLE = re.compile(r"\.(?:classList\s*\.\s*(add|toggle)|(?:add|toggle)Class)\(([^()]*)")
_TOGGLE_TARGET = re.compile(rf"(?<![\w$.])({_TARGET}|[\w$]+)\s*[?!]?\Z")
_ASSIGNED_CLASSES = re.compile(rf"""(?:\.className\s*=|setAttribute\(\s*["']class["']\s*,)\s*({STRING})""")
_NOT_A_CLASS = re.compile(rf"[=!]==?\s*(?:{STRING})|(?:{STRING})\s*[=!]==?")
_CLASS_TERM = re.compile(rf"""({STRING})|([\w$]+)(?:\.([\w$]+)|\[["']([\w-]+)["']\])|[{{,]\s*([\w$]+)\s*(?=:)""")
_CLASS_ATTRIBUTES = ("class", "className", ":class", "v-bind:class")


class ScriptImport(Struct, frozen=True):
    specifier: str
    span: Span
    is_dynamic: bool


class Toggle(Struct, frozen=True, order=True):
    """A class that a script adds, and a selector for where, if the script says."""

    name: str
    target: str


class Script(Struct, frozen=True):
    imports: tuple[ScriptImport, ...]
    toggles: frozenset[Toggle]
    markup: Document


def parse_script(file: str, text: str, offset: int, resolve: Callable[[str], str | None]) -> Script:
    """`resolve` gives the path of an imported CSS Module."""

    def span(start: int, end: int) -> Span:
        return Span(file, offset + start, offset + end)

    marker = conflict_marker(text)
    text = _COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text)
    imports, modules = [], {}
    for match in _IMPORT.finditer(text):
        imports.append(ScriptImport(match[3], span(*match.span()), match[2] == "import"))
        if match[1] and match[1].split() and match[3].lower().endswith(".module.css") and (path := resolve(match[3])):
            modules[match[1].split()[-1]] = path
    flaws = [Flaw("conflict", span(*marker))] if marker else []
    try:
        elements, spans = _elements(text, modules)
    except TooLarge as error:
        elements, spans, flaws = [], [], [Flaw("limit", span(0, 0), str(error))]
    markup = Document(file, elements, lambda at: span(*spans[at]), has_known_siblings=False, flaws=tuple(flaws))
    return Script(tuple(imports), frozenset(_toggles(text)), markup)


def _toggles(text: str) -> Iterator[Toggle]:
    calls = list(_TOGGLE.finditer(text))
    constants: dict[str, str] = {}
    for name, value in _CONSTANT.findall(text) if calls else ():
        constants[name] = value if constants.get(name, value) == value else ""  # two meanings are none

    def string(expression: str) -> str:
        literal = constants.get(expression.strip(), expression.strip())
        return literal[1:-1] if re.fullmatch(STRING, literal) and "${" not in literal else ""

    for call in calls:
        before = _TOGGLE_TARGET.search(text, max(0, call.start() - 200), call.start())
        subject = constants.get(before[1], before[1]) if before else ""
        target = {"document.body": "body", "document.documentElement": "html"}.get(subject, "")
        if "(" in subject and (argument := string(subject[subject.index("(") + 1 : -1])):
            target = "#" * ("getElementById" in subject) + argument
        for argument in call[2].split(",")[: None if call[1] == "add" else 1]:
            yield from (Toggle(name, target) for name in words(string(argument)))


def _elements(text: str, modules: dict[str, str]) -> tuple[list[Element], list[tuple[int, int]]]:
    elements: list[Element] = []
    spans: list[tuple[int, int]] = []
    holder_of: dict[int, int] = {}
    tags = scan_tags(text)
    for index, tag in enumerate(tags):
        is_component = not tag.name.islower()
        plain = {name.lower(): each.text for name, each in tag.attributes.items() if name not in _CLASS_ATTRIBUTES}
        attributes = {name: UNKNOWN if "{" in value else value.strip("\"'") for name, value in plain.items()}
        # Optional classes may exclude each other, so each is evidence only beside the fixed ones.
        fixed, optional = _class_lists(tag, modules)
        holder_of[index] = len(elements) + len(optional)  # the last, so that its children follow it
        for extra in [*optional, []]:
            name, known = ("", {}) if is_component else (tag.name, attributes)
            elements.append(Element(name, known, tuple(dict.fromkeys(fixed + extra)), holder_of.get(tag.parent, -1)))
            spans.append((tag.start, tag.end))
    for match in _ASSIGNED_CLASSES.finditer(text):
        fixed, optional = _class_expression(match[1], modules)
        elements += [Element("", {}, tuple(fixed + extra), -1) for extra in [[], *optional]]
        spans += [match.span()] * (1 + len(optional))
    return elements, spans


def _class_lists(tag: Tag, modules: dict[str, str]) -> tuple[list[str], list[list[str]]]:
    fixed: list[str] = []
    optional = [[name.removeprefix("class:")] for name in tag.attributes if name.startswith("class:")]
    for name in tag.attributes.keys() & _CLASS_ATTRIBUTES:
        value = tag.attributes[name].text
        if value[:1] in "\"'" and ":" not in name:  # Svelte puts {expressions} inside quotes
            value = "{`" + re.sub(r"\$?\{", "${", value[1:-1]) + "`}"
        always, sometimes = _class_expression(value[1:-1], modules)
        fixed, optional = sorted({*fixed, *always}), sorted([*optional, *sometimes])
    return fixed, optional


def _class_expression(expression: str, modules: dict[str, str]) -> tuple[list[str], list[list[str]]]:
    """The classes that an expression always gives, and the lists that it may add."""
    if len(expression) > MAX_CLASS_EXPRESSION:
        raise TooLarge(f"a list of classes is longer than {MAX_CLASS_EXPRESSION:,} characters")
    fixed: list[str] = []
    optional: list[list[str]] = []
    expression = _NOT_A_CLASS.sub(" ? ", expression)
    outline = re.sub(STRING, lambda match: "_" * len(match[0]), expression)
    for term in _CLASS_TERM.finditer(expression):
        names = [term[5]] if term[5] else []
        if term[2] in modules:
            names = [(term[3] or term[4]) + LOCAL + modules[term[2]]]
        elif term[1]:
            literal = term[1][1:-1]
            while (opening := literal.find("${")) >= 0:
                end = closing_brace(literal, opening + 1)
                always, sometimes = _class_expression(literal[opening + 2 : end - 1], modules)
                stands_alone = not literal[opening - 1 : opening].strip() and not literal[end : end + 1].strip()
                names, optional = names + always * stands_alone, optional + sometimes * stands_alone
                literal = literal[:opening] + UNKNOWN + literal[end:]
            names += [name for name in words(literal) if UNKNOWN not in name]
        argument = outline[: term.start()].rpartition(",")[2] + outline[term.end() :].partition(",")[0]
        if re.search(r"[?:&|]", argument) or term[5]:
            optional += [names] * bool(names)
        else:
            fixed += names
    return fixed, optional
