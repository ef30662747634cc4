"""Which of a project's elements a selector matches, worked out on sets of elements."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from itertools import chain
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from tiebreak.cascade.forest import Forest
from tiebreak.cascade.logic import ALWAYS, Condition, both, flag, negate
from tiebreak.cascade.markup import words
from tiebreak.cascade.scanner import comma_separated
from tiebreak.cascade.scripts import Toggle
from tiebreak.cascade.selector_parser import as_nth, parse_selector
from tiebreak.cascade.selectors import ANCHOR, SCOPE, Compound, Scope, Selector, Simple, required_names, simples
from tiebreak.cascade.states import ANY_ELEMENT, DYNAMIC, FIXED, has_state, host_test, state

# HTML compares these attributes' values without regard to case.
_CASELESS = frozenset("type dir lang method rel target media align valign scope shape checked disabled".split())
_MEMO_LIMIT = 5_000
_NONE: set[int] = set()


class Match(Struct, frozen=True, cache_hash=True):
    selector: Selector
    state: Condition = ALWAYS
    proximity: float = inf  # generations up to the nearest scope root


@lru_cache(maxsize=16384)
def _classes_in(compound: Compound) -> frozenset[str]:
    return frozenset(each.name for each in simples(Selector((compound,), (), (0, 0, 0))) if each.kind == ".")


def _page_wide(toggles: Collection[Toggle]) -> set[str]:
    """The classes that scripts add to the page itself, and to no other element that they name."""
    on_page = {each.name for each in toggles if each.target in ("html", "body")}
    return on_page - {each.name for each in toggles if each.target not in ("html", "body", "")}


class Matcher:
    """Returned sets are shared, and must not be changed.

    A selector matches `surely` if it does in every state, and otherwise it is enough that some state will do.
    """

    def __init__(self, forest: Forest, toggles: Collection[Toggle] = (), whole: "Matcher | None" = None) -> None:
        """`whole` is for the project that this forest is a part of, where a script's target may be instead."""
        self.forest = forest
        self._memo: dict[object, set[int]] = {}
        self._values: dict[str, dict[str, list[int]]] = {}
        self._added = ""  # the class that a script has added, in this view of the project
        self._gains = _NONE  # all the elements that have it then
        self._roaming = ""  # the same class, if it was added to we know not what
        self._toggled: dict[str, Matcher] = {}  # for each class that scripts add, the project with it added
        unplaced: set[str] = set()
        for toggle in toggles:
            if toggle.name not in self._toggled:
                self._toggled[toggle.name] = self._with_class(toggle.name)
            world, found = self._toggled[toggle.name], self.select(toggle.target)
            world._gains = world._gains | found
            unplaced.update(() if found else [toggle.name])
        self.roaming: set[str] = whole.roaming if whole else unplaced - _page_wide(toggles)
        for name in self.roaming:
            self._toggled[name]._roaming = name

    def _with_class(self, name: str) -> "Matcher":
        world = Matcher(self.forest)
        world._memo, world._values = self._memo, self._values
        world._added, world._gains = name, self._named(Simple(".", name))
        return world

    def select(self, selector_list: str) -> set[int]:
        selectors = (parse_selector(selector_list[start:end]) for start, end in comma_separated(selector_list))
        return self._any(tuple(filter(None, selectors)), False, -1)

    def matches(self, selector: Selector) -> dict[Match, set[int]]:
        """The elements that can match, by what that takes. Toggled classes are tried one at a time."""
        absent = [s for s in required_names(selector) if (s.kind, s.name) not in self.forest.named]
        if len(absent) > 1 or (absent and absent[0].name not in self._toggled):
            return {}
        found = {} if absent else self._matches_as_is(selector)
        names = (
            sorted({s.name for s in simples(selector) if s.kind == "." and s.name in self._toggled})
            if self._toggled
            else ()
        )
        as_is = dict(found)
        for name in names:
            is_on, toggled = flag(f".{name}"), self._toggled[name]._matches_as_is(selector)
            still = set().union(*toggled.values()) if found else _NONE
            for match, elements in list(found.items()):
                if lost := elements.intersection(chain.from_iterable(as_is.values())) - still:
                    found[match] = elements - lost
                    found[replace(match, state=both(match.state, negate(is_on)))] = lost
            for match, elements in toggled.items():
                found[replace(match, state=both(match.state, is_on))] = (
                    elements - as_is[match] if as_is.get(match) else elements
                )
        return {match: elements for match, elements in found.items() if elements}

    def may_match(self, selector: Selector) -> set[int]:
        """A superset of the elements that match in any state, with any classes toggled."""
        unplaced = (at + 1 for at, each in enumerate(selector.combinators) if each in "+~")
        first = max(unplaced, default=0)
        compounds = tuple(
            tuple(s for s in compound if s.kind != ":" and not (s.kind == "." and s.name in self._toggled))
            for compound in selector.compounds[first:]
        )
        return self._chain(compounds, selector.combinators[first:], False, -1)

    def _matches_as_is(self, selector: Selector) -> dict[Match, set[int]]:
        if len(self._memo) > _MEMO_LIMIT:
            self._memo.clear()
        found: dict[Match, set[int]] = {}
        sure = None
        for proximity, elements in self._by_proximity(selector, False).items():
            if selector.pseudo_element and (is_host := host_test(selector.pseudo_element)):
                elements = {element for element in elements if is_host(self.forest.elements[element])}
            if has_state(selector) and (needed := state(selector)) is not ALWAYS:
                sure = set().union(*self._by_proximity(selector, True).values()) if sure is None else sure
                found[Match(selector, needed, proximity)] = elements - sure if sure else elements
                elements = elements & sure
            found[Match(selector, ALWAYS, proximity)] = elements
        return found

    def _by_proximity(self, selector: Selector, surely: bool) -> dict[float, set[int]]:
        if selector.scope is None:
            found = self._chain(selector.compounds, selector.combinators, surely, -1)
            return {inf: found} if found else {}
        nearest: dict[int, int] = {}
        for root, members in self._scopes(selector.scope, surely).items():
            for element in members & self._chain(selector.compounds, selector.combinators, surely, root):
                distance = self.forest.lineage(element).index(root)
                nearest[element] = min(distance, nearest.get(element, distance))
        grouped: defaultdict[float, set[int]] = defaultdict(set)
        for element, distance in nearest.items():
            grouped[distance].add(element)
        return grouped

    def _scopes(self, scope: Scope | None, surely: bool) -> dict[int, set[int]]:
        """Each root of a scope, with the elements that are in scope of it."""
        if scope is None:
            return {-1: self.forest.everything}
        scopes: defaultdict[int, set[int]] = defaultdict(set)
        for outer_root, outer in self._scopes(scope.outer, surely).items():
            for root in outer & self._any(scope.roots, surely, outer_root):
                limits, level = self._any(scope.limits, not surely, root), [root]
                while level := [element for element in level if element in outer and element not in limits]:
                    scopes[root].update(level)
                    level = [child for element in level for child in self.forest.children.get(element, ())]
        return scopes

    def _any(self, selectors: tuple[Selector, ...], surely: bool, root: int) -> set[int]:
        found = [self._chain(each.compounds, each.combinators, surely, root) for each in selectors]
        return found[0] if len(found) == 1 else set().union(*found)

    def _chain(
        self, compounds: tuple[Compound, ...], combinators: tuple[str, ...], surely: bool, root: int
    ) -> set[int]:
        found = self._compound(compounds[0], surely, root)
        for combinator, compound in zip(combinators, compounds[1:], strict=True):
            # Memoised sets stay alive, so their ids stand for them, and selectors share the steps they have in common.
            right = self._compound(compound, surely, root) if found else _NONE
            if (key := (id(found), combinator, id(right))) not in self._memo:
                self._memo[key] = self._step(found, combinator, right) if right else _NONE
            found = self._memo[key]
        return found

    def _step(self, left: set[int], combinator: str, right: set[int]) -> set[int]:
        forest = self.forest
        if combinator == " ":
            return forest.inside(left, right)
        if combinator == ">" and len(left) < len(right):
            return right.intersection(chain.from_iterable(forest.children.get(parent, ()) for parent in left))
        if combinator == ">":
            return {element for element in right if forest.parent[element] in left}
        reached: set[int] = set()
        for element in left:
            while (element := forest.following[element]) >= 0 and element not in reached:
                reached.add(element)
                if combinator == "+":
                    break
        return reached & right

    def _compound(self, compound: Compound, surely: bool, root: int, within: set[int] | None = None) -> set[int]:
        """`within` spares testing every element for something like :disabled."""
        key = compound, surely, root, self._added if self._added and self._added in _classes_in(compound) else ""
        if key in self._memo:
            return self._memo[key]
        names = [simple for simple in compound if simple.kind != ":"]
        # A roaming class can join another class or an id, but is no evidence by itself.
        if self._roaming and any(simple.kind in "#." and simple.name != self._roaming for simple in names):
            names = [simple for simple in names if simple.kind != "." or simple.name != self._roaming]
        pools = sorted((self._named(simple) for simple in names), key=len) or [within or self.forest.everything]
        found = pools[0].intersection(*pools[1:]) if pools[1:] else pools[0]
        for simple in compound:
            if found and (simple.kind == ":" or simple.operator):
                found = self._filter(found, simple, surely, root)
        if within is None or names:
            self._memo[key] = found
        return found

    def _named(self, simple: Simple) -> set[int]:
        if simple.kind == "." and simple.name == self._added:
            return self._gains
        return self.forest.named.get((simple.kind, simple.name), _NONE)

    def _filter(self, pool: set[int], simple: Simple, surely: bool, root: int) -> set[int]:
        forest, name = self.forest, simple.name
        if simple.kind == "[":
            groups = self._by_value(name)
            if len(pool) < len(groups):
                return {at for at in pool if attribute_matches(simple, forest.elements[at].attributes[name])}
            return pool.intersection(
                chain.from_iterable(at for v, at in groups.items() if attribute_matches(simple, v))
            )
        if name in ("is", "where", "-webkit-any"):
            return pool & self._any(simple.selectors, surely, root)
        if name == "not" and any(each.compounds == ((Simple(".", self._roaming),),) for each in simple.selectors):
            return _NONE
        if name == "not" and all(len(each.compounds) == 1 for each in simple.selectors):
            return pool.difference(
                *(self._compound(each.compounds[0], not surely, root, pool) for each in simple.selectors)
            )
        if name == "not":
            return pool - self._any(simple.selectors, not surely, root)
        if name == "has":
            return pool & set().union(*(self._anchors(each, surely, root) for each in simple.selectors))
        if simple == SCOPE:
            return pool & ({root} if root >= 0 else forest.named.get(("tag", "html"), _NONE))
        if name in ("only-child", "only-of-type"):
            first = self._filter(pool, Simple(":", name.replace("only", "first")), surely, root)
            return self._filter(first, Simple(":", name.replace("only", "last")), surely, root)
        if nth := as_nth(simple):
            among = self._any(simple.selectors, surely, root) if simple.selectors else forest.everything
            return self._nth((pool & among) - forest.unplaced, *nth, among)
        if name == "dir":
            return {at for at in pool if (forest.inherited(at, "dir") or "ltr") == simple.value}
        if name == "lang":
            return {at for at in pool if f"{forest.inherited(at, 'lang')}-".startswith(f"{simple.value}-")}
        if name in FIXED:
            return {at for at in pool if FIXED[name](forest, at)}
        if name in DYNAMIC and not surely:
            return pool if name in ANY_ELEMENT else {at for at in pool if DYNAMIC[name](forest.elements[at])}
        return _NONE

    def _by_value(self, attribute: str) -> dict[str, list[int]]:
        if attribute not in self._values:
            groups = self._values[attribute] = defaultdict(list)
            for at in self._named(Simple("[", attribute)):
                groups[self.forest.elements[at].attributes[attribute]].append(at)
        return self._values[attribute]

    def _nth(self, pool: set[int], name: str, formula: tuple[int, int], among: set[int]) -> set[int]:
        forest, (step, start) = self.forest, formula
        found = set()
        for parent in {forest.parent[element] for element in pool}:
            # A root has no siblings.
            families = [forest.children[parent]] if parent >= 0 else [[at] for at in pool if forest.parent[at] < 0]
            for siblings in families:
                counts: dict[str, int] = {}
                for at in (each for each in (reversed(siblings) if "last" in name else siblings) if each in among):
                    kind = forest.elements[at].tag if name.endswith("type") else ""
                    position = counts[kind] = counts.get(kind, 0) + 1
                    if position == start or (step and (position - start) % step == 0 and (position - start) * step > 0):
                        found.add(at)
        return found & pool

    def _anchors(self, relative: Selector, surely: bool, root: int) -> set[int]:
        """The elements from which a :has() argument finds something."""
        found = self._compound(relative.compounds[-1], surely, root)
        for combinator, compound in zip(relative.combinators[::-1], relative.compounds[-2::-1], strict=True):
            back = self.forest.parent if combinator in " >" else self.forest.previous
            reached = level = {back[element] for element in found} - {-1}
            while combinator in " ~" and (level := {back[element] for element in level}.difference(reached, [-1])):
                reached |= level
            found = reached if ANCHOR in compound else reached & self._compound(compound, surely, root)
        return found


def attribute_matches(simple: Simple, actual: str) -> bool:
    operator, _, ignores_case = simple.operator.partition("=")
    wanted = simple.value
    if ignores_case or simple.name in _CASELESS:
        wanted, actual = wanted.lower(), actual.lower()
    match operator:
        case "":
            return actual == wanted
        case "|":
            return f"{actual}-".startswith(f"{wanted}-")
        case "~":
            return wanted in words(actual)
        case "^":
            return bool(wanted) and actual.startswith(wanted)
        case "$":
            return bool(wanted) and actual.endswith(wanted)
    return bool(wanted) and wanted in actual
