"""What a target's styles can depend on, so that variants and edits which cannot reach it are not measured.

Properties fall in two channels, colour and shape. A dependence is a set of bits, one for each way in which
variants differ. Every rule here errs towards depending: the cost of doubt is a measurement, never a wrong value.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from weakref import WeakKeyDictionary

from msgspec import Struct

from tiebreak.capture.inventory import Variant
from tiebreak.capture.site import Scene
from tiebreak.capture.steady import families_set
from tiebreak.cascade.logic import ALWAYS, NEVER, Condition, given, in_chromium, tests
from tiebreak.cascade.properties import COLORS, is_color, longhands
from tiebreak.cascade.scanner import Invalid
from tiebreak.cascade.selectors import LOCAL, Compound, Scope, Selector, Simple, simples
from tiebreak.cascade.sheet import Declaration, Keyframes, Rule, Sheet
from tiebreak.cascade.syntax import parse_declarations
from tiebreak.cascade.values import parts

LAYOUT = 1  # stands for all that the page's layout depends on, until that is worked out
_TOKEN = re.compile(r"--[^\s,()]+")
_VIEWPORT_UNIT = re.compile(r"\d[sld]?v(w|h|i|b|min|max)\b", re.I)
_CONTAINER_UNIT = re.compile(r"\dcq|anchor", re.I)
_UNFIXED = re.compile(r"%|auto|inherit|revert", re.I)
_PAINTED = re.compile(r"gradient|image|cross-fade|paint\(", re.I)
_UNFORESEEABLE = re.compile(r"(?<![\w-])(attr|if|env|random|--[\w-]+)\(|\\", re.I)
_HARMLESS = re.compile(
    r"@(font-face|page|counter-style|font-feature-values|font-palette-values|view-transition|viewport|tailwind|apply)\b"
    r"|[^@]*:-(moz|ms|o)-|@-(moz|ms|o)-",
    re.I,
)
_ROOT = {(Simple(":", "root"),), (Simple("tag", "html"),)}


@lru_cache(maxsize=4096)
def channels(name: str) -> tuple[bool, bool]:
    """Whether a property has longhands of shape, and of colour."""
    names = longhands(name) or (name,)
    return not all(map(is_color, names)), name == "color-scheme" or any(map(is_color, names))


def _names(compound: Compound) -> frozenset[str]:
    return frozenset([s.kind.removeprefix("tag") + s.name.partition(LOCAL)[0] for s in compound if s.kind not in "[:"])


@lru_cache(maxsize=65536)
def needs(selector: Selector) -> tuple[frozenset[str], frozenset[str]]:
    """The names that a match must have among its ancestors and itself, and on itself."""
    own = _names(selector.compounds[-1])
    steps = zip(selector.compounds, selector.combinators, strict=False)
    above = [_names(compound) for compound, after in steps if after in " >"]
    return own.union(*above) if above else own, own


class _Digest(Struct):
    """A sheet's rules, each filed under one name that it needs."""

    rules: defaultdict[str, list[tuple[Rule, Selector]]]
    tokens: list[tuple[Rule | Keyframes, Declaration]]
    keyframes: list[Keyframes]
    is_opaque: bool


_digests: WeakKeyDictionary[Sheet, _Digest] = WeakKeyDictionary()


def digest(sheet: Sheet) -> _Digest:
    if sheet not in _digests:
        # Measuring writes to style attributes, which a selector on them would notice.
        found = _Digest(defaultdict(list), [], [], re.search(r"\[\s*style\b", sheet.text, re.I) is not None)
        for rule in sheet.rules_mentioning("--"):
            found.tokens += [(rule, each) for each in rule.declarations if each.name.startswith("--")]
        for block in sheet.blocks:
            for rule in block.rules:
                for branch in rule.branches:
                    lineage, own = needs(branch.selector)
                    found.rules[max(own or lineage, key=len, default="")].append((rule, branch.selector))
            for keyframes in block.keyframes:
                found.keyframes.append(keyframes)
                found.tokens += [(keyframes, each) for _, each in keyframes.frames if each.name.startswith("--")]
            if block.skipped is not None:
                found.is_opaque |= not _HARMLESS.match(block.skipped)
        _digests[sheet] = found
    return _digests[sheet]


class Effect(Struct):
    """What some declarations make their elements depend on."""

    shape: int = 0
    color: int = 0
    is_painted: bool = False  # a shape property holds a colour, as shadows and gradients do
    is_animated: bool = False  # and so any value may depend on whether the element is displayed
    is_unfixed: bool = False  # a margin or padding is only known after layout
    families: int = 0  # of steady.py, that they set
    passed_down: int = 0  # those of them that reach the elements inside

    def add(self, other: "Effect", is_own: bool = True) -> None:
        self.shape |= other.shape
        self.color |= other.color
        self.is_animated |= other.is_animated
        self.is_painted |= other.is_painted
        self.is_unfixed |= other.is_unfixed and is_own
        self.families |= other.families if is_own else other.passed_down
        self.passed_down |= other.passed_down


@lru_cache(maxsize=16384)
def _is_plain_color(value: str) -> bool:
    try:
        pieces = parts(value)
    except Invalid:
        return False
    return len(pieces) == 1 and ((pieces[0].kind == "color" and pieces[0].text[0] == "#") or pieces[0].text in COLORS)


class Dependence:
    def __init__(self, scene: Scene, variants: Sequence[Variant], styles: Iterable[str]) -> None:
        """`styles` are the page's style attributes."""
        self.variants = variants
        self._digests = [digest(sheet) for sheet in scene.sheets.values()]
        self._signals: dict[tuple[Hashable, ...], int] = {(): LAYOUT}
        self._memo: dict[object, int] = {}
        self._effects: dict[object, Effect] = {}
        self.everything = self.signal(range(len(variants)))
        self.viewport = self.signal((variant.width, variant.height) for variant in variants)
        self.scheme = self.signal(variant.color_scheme for variant in variants)
        self._marks = [self._marks_of(variant) for variant in variants]
        self.toggled = frozenset(name for marks in self._marks for name in marks)
        self.is_opaque = any(each.is_opaque for each in self._digests) or "shadowrootmode" in scene.markup.text
        self.is_opaque |= not self.toggled.isdisjoint(("[style", "[class", "[id"))
        # Attributes also reach the browser's own rules, and those of a conditional link reach every rule in it.
        self.always = self._any(self._mark(name) for name in self.toggled if re.match(r"\[(?!data-)", name))
        self.always |= self._any(self._condition(load.condition) for load in scene.page.cascade.loads)
        self.always |= self._any(self._condition(mention.condition) for mention in scene.page.cascade.mentions)
        self._definitions: defaultdict[str, list[tuple[Rule | Keyframes | None, Declaration]]] = defaultdict(list)
        inline = ((None, each) for style in styles if "--" in style for each in parse_declarations(style))
        for holder, declaration in (*(token for each in self._digests for token in each.tokens), *inline):
            self._definitions[declaration.name].append((holder, declaration))
        self._is_plainly_loaded = all(load.condition is ALWAYS for load in scene.page.cascade.loads)

    @staticmethod
    def _any(masks: Iterable[int]) -> int:
        union = 0
        for mask in masks:
            union |= mask
        return union

    @staticmethod
    def _marks_of(variant: Variant) -> dict[str, list[object]]:
        """The classes and attributes that a variant sets, and where."""
        marks: defaultdict[str, list[object]] = defaultdict(list)
        for name in (variant.root_class or "").split():
            marks[f".{name}"].append("")
        for setting in variant.set or ():
            for name in setting.classes:
                marks[f".{name}"].append(setting.selector)
            for name, value in setting.attributes.items():
                marks[f"[{name.lower()}"].append((setting.selector, value))
        return marks

    def signal(self, values: Iterable[Hashable]) -> int:
        """The bit for something that has these values in the variants. Zero if they are all the same."""
        numbers: dict[Hashable, int] = {}
        pattern = tuple(numbers.setdefault(value, len(numbers)) for value in values)
        return self._signals.setdefault(pattern, 1 << len(self._signals)) if len(numbers) > 1 else 0

    def classes(self, mask: int) -> tuple[Hashable, ...]:
        """For each variant, a value that it shares with those that the mask cannot tell from it."""
        patterns = [pattern for pattern, bit in self._signals.items() if mask & bit and pattern]
        return tuple(zip(*patterns, strict=True)) if patterns else (0,) * len(self.variants)

    def _mark(self, name: str) -> int:
        # A variant that replaces the root's class also takes away the page's own.
        if name not in self._memo:
            replaces = (name[0] == "." and variant.root_class is not None for variant in self.variants)
            places = (str(marks.get(name)) for marks in self._marks)
            self._memo[name] = self.signal(zip(places, replaces, strict=True))
        return self._memo[name]

    def _condition(self, condition: Condition) -> int:
        if condition is not ALWAYS and condition not in self._memo:
            variables = [test.variable for test in tests(condition)]
            mask = self.signal(_outcome(given(condition, each.media), each) for each in self.variants)
            if any(name.startswith("container") for name in variables):
                mask |= LAYOUT
                mask |= self.everything if any("style(" in name or "scroll-state(" in name for name in variables) else 0
            self._memo[condition] = mask
        return self._memo.get(condition, 0)

    def _selector(self, selector: Selector) -> int:
        if selector not in self._memo:
            mask = 0
            scope: Scope | None = selector.scope
            while scope:
                mask, scope = mask | self._any(map(self._selector, scope.roots + scope.limits)), scope.outer
            for simple in simples(selector):
                name = simple.kind + simple.name
                if name == "[class":
                    mask |= self._any(map(self._mark, (".", *(each for each in self.toggled if each[0] == "."))))
                elif simple.kind in ".[":
                    mask |= self._mark(name if name in self.toggled else simple.kind)
            self._memo[selector] = mask
        return self._memo[selector]

    def _holder(self, holder: Rule | Keyframes | None) -> int:
        selectors = (branch.selector for branch in holder.branches) if isinstance(holder, Rule) else ()
        return self._condition(holder.condition) | self._any(map(self._selector, selectors)) if holder else 0

    def tokens_behind(self, value: str) -> set[str]:
        """The custom properties that a value uses, however indirectly."""
        found: set[str] = set()
        pending = _TOKEN.findall(value)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += [
                    inner for _, each in self._definitions.get(name, ()) for inner in _TOKEN.findall(each.value)
                ]
        return found

    def is_color_token(self, name: str) -> bool:
        """Whether it holds a plain colour on every element, in every variant."""
        definitions = self._definitions.get(name, ())
        rules = [holder for holder, _ in definitions if isinstance(holder, Rule) and holder.condition is ALWAYS]
        selectors = (branch.selector for rule in rules for branch in rule.branches)
        at_root = any(s.compounds[0] in _ROOT and not (s.combinators or s.pseudo_element or s.scope) for s in selectors)
        return at_root and self._is_plainly_loaded and all(_is_plain_color(each.value) for _, each in definitions)

    def _declaration(self, declaration: Declaration) -> Effect:
        name, value = key = declaration.name, declaration.value
        if key in self._effects:
            return self._effects[key]
        has_shape, has_color = channels(name)
        text, by_colors, by_others = value, 0, 0
        for token in self.tokens_behind(value):
            definitions = self._definitions.get(token, ())
            text += " " + " ".join(each.value for _, each in definitions)
            mask = self._any(self._holder(holder) for holder, _ in definitions)
            by_colors, by_others = (
                (by_colors | mask, by_others) if self.is_color_token(token) else (by_colors, by_others | mask)
            )
        by_others |= self.viewport * bool(_VIEWPORT_UNIT.search(text)) | LAYOUT * bool(_CONTAINER_UNIT.search(text))
        by_others |= self.everything * bool(_UNFORESEEABLE.search(text))
        has_shadow = ("shadow" in name or "filter" in name) and value != "none"
        effect = self._effects[key] = Effect(
            by_others * has_shape,
            by_colors | by_others * has_color,
            has_shadow or bool(_PAINTED.search(text)) or (by_colors != 0 and not has_color),
            name.endswith(("animation", "animation-name")),
            ("margin" in name or "padding" in name or name == "all") and bool(_UNFIXED.search(text)),
            *families_set(name),
        )
        if effect.is_animated:
            for keyframes in (
                each for sheet in self._digests for each in sheet.keyframes if each.name.split()[0] in text
            ):
                effect.add(
                    self.effect(keyframes, (each for _, each in keyframes.frames if "animation" not in each.name))
                )
        effect.shape |= self.everything * ("timeline" in name)
        return effect

    def effect(self, holder: Rule | Keyframes | None, declarations: Iterable[Declaration]) -> Effect:
        total, mask = Effect(), self._holder(holder)
        for declaration in declarations:
            if not declaration.name.startswith("--"):
                has_shape, has_color = channels(declaration.name)
                total.add(self._declaration(declaration))
                total.shape |= mask * has_shape
                total.color |= mask * (has_color or "animation" in declaration.name)
        return total

    def rules_reaching(self, names: frozenset[str]) -> Iterator[tuple[Rule, Selector]]:
        """Every rule that can match an element, or an ancestor of it, given all their names."""
        names |= self.toggled
        for each in self._digests:
            for name in each.rules.keys() & {"", *names}:
                yield from (entry for entry in each.rules[name] if needs(entry[1])[0] <= names)

    def of(self, names: frozenset[str], own: frozenset[str], styles: Iterable[str]) -> Effect:
        total = Effect(self.always, self.always | self.scheme)
        own |= self.toggled
        for rule, selector in self.rules_reaching(names):
            if rule not in self._effects:
                self._effects[rule] = self.effect(rule, rule.declarations)
            total.add(self._effects[rule], needs(selector)[1] <= own)
        for style in styles:
            total.add(self.effect(None, parse_declarations(style)))
        return total


def _outcome(left: Condition, variant: Variant) -> Hashable:
    """Whether a condition holds, or else all that the variant could decide it by."""
    if all(test.variable.startswith("container") for test in tests(left)):  # these are for layout to decide
        return left
    is_constant = in_chromium(left) in (ALWAYS, NEVER) and not any(
        t.variable.startswith("unknown") for t in tests(left)
    )
    is_by_touch = all(re.match(r"\(?(any-)?(hover|pointer)", test.variable) for test in tests(left))
    return left if is_constant else (left, variant.touch) if is_by_touch else variant.screen
