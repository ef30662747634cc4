"""Groups a project's elements by the selectors that reach them. The cascade is worked out once a group."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct

from tiebreak.cascade.forest import Forest
from tiebreak.cascade.layers import Cascade
from tiebreak.cascade.markup import Document
from tiebreak.cascade.matching import Match, Matcher
from tiebreak.cascade.properties import Flow
from tiebreak.cascade.scripts import Toggle
from tiebreak.cascade.selectors import Selector

# A selector that sets `direction` or `writing-mode`, the value, and whether it does so under all conditions.
FlowRule = tuple[Selector, str, str, bool]


class Subject(Struct, frozen=True, cache_hash=True):
    """All that the cascade can tell elements apart by."""

    matches: frozenset[Match]
    cascades: frozenset[Cascade]
    style: str
    flow: Flow


class Subjects:
    def __init__(
        self, markup: Mapping[Document, set[Cascade]], toggles: Iterable[Toggle], flows: Iterable[FlowRule]
    ) -> None:
        self.forest = Forest(list(markup))
        self.matcher = Matcher(self.forest, toggles)
        self.members: defaultdict[Subject, set[int]] = defaultdict(set)
        self._matched: dict[Selector, dict[Match, set[int]]] = {}
        self._of: list[Subject] = []
        cascades = [frozenset(each) for each in markup.values()]
        blanks: dict[tuple[int, str, Flow], Subject] = {}
        for index, flow in enumerate(self._flows(flows)):
            key = self.forest.document_of[index], self.forest.elements[index].attributes.get("style", ""), flow
            if key not in blanks:
                blanks[key] = Subject(frozenset(), cascades[key[0]], key[1], flow)
            self._of.append(blanks[key])
            self.members[blanks[key]].add(index)

    def _flows(self, rules: Iterable[FlowRule]) -> list[Flow]:
        """Each element's flow, or "" where rules disagree on it or set it only sometimes."""
        declared: defaultdict[tuple[int, str], set[str | None]] = defaultdict(set)
        for selector, name, value, is_unconditional in rules:
            for match, elements in self.matcher.matches(selector).items() if not selector.pseudo_element else ():
                is_certain = is_unconditional and match == Match(selector)
                for index in elements:
                    declared[index, name] |= {value} if is_certain else {value, None}
        modes, directions = ["horizontal-tb"], ["ltr"]  # each shifted by one, so that a root's parent is at 0
        for index, element in enumerate(self.forest.elements):
            mode, direction = modes[self.forest.parent[index] + 1], directions[self.forest.parent[index] + 1]
            direction = element.attributes.get("dir", direction).lower()
            if declared:
                mode = _settled(declared.get((index, "writing-mode")), mode)
                direction = _settled(declared.get((index, "direction")), direction)
            style = element.attributes.get("style", "").lower()
            modes.append("" if "writing-mode" in style else mode)
            directions.append("" if "direction" in style.replace("-direction", "") else direction)
        return [f"{m} {d}" if m and d in ("ltr", "rtl") else "" for m, d in zip(modes[1:], directions[1:], strict=True)]

    def update(self, added: Iterable[Selector], removed: Iterable[Selector]) -> set[Subject]:
        """Regroups the elements, and returns the subjects that gained or lost any."""
        changes: list[tuple[Match, set[int]]] = []
        for selector in removed:
            changes += self._matched.pop(selector, {}).items()
        for selector in added:
            if found := self.matcher.matches(selector):
                self._matched[selector] = found
                changes += found.items()
        flips: defaultdict[int, list[int]] = defaultdict(list)
        for number, (_, elements) in enumerate(changes):
            for element in elements:
                flips[element].append(number)
        moves: defaultdict[tuple[Subject, tuple[int, ...]], list[int]] = defaultdict(list)
        for element, numbers in flips.items():
            moves[self._of[element], tuple(numbers)].append(element)
        touched = set()
        for (old, flipped), moved in moves.items():
            new = Subject(old.matches ^ {changes[number][0] for number in flipped}, old.cascades, old.style, old.flow)
            self.members[old].difference_update(moved)
            self.members[new].update(moved)
            for element in moved:
                self._of[element] = new
            touched |= {old, new}
        for subject in touched:
            if not self.members[subject]:
                del self.members[subject]
        return touched

    def reached_by(self, selector: Selector) -> set[Subject]:
        return {self._of[element] for elements in self._matched.get(selector, {}).values() for element in elements}

    def of(self, element: int) -> Subject:
        return self._of[element]


def _settled(values: set[str | None] | None, inherited: str) -> str:
    possible = {inherited if value in (None, "inherit") else value for value in values or {None}}
    return (possible.pop() or "") if len(possible) == 1 else ""
