"""Groups a project's elements by the selectors that reach them. The cascade is worked out once a group."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import starmap

from msgspec import Struct

from tiebreak.cascade.forest import Forest
from tiebreak.cascade.layers import Cascade
from tiebreak.cascade.markup import Document
from tiebreak.cascade.matching import Match, Matcher
from tiebreak.cascade.properties import LEFT_TO_RIGHT, Flow
from tiebreak.cascade.scripts import Toggle
from tiebreak.cascade.selectors import Selector

# A selector that sets `direction` or `writing-mode`, the value, and whether it does so under all conditions.
FlowRule = tuple[Selector, str, str, bool]
_ROOM = 32  # elements that a document can gain before everything is matched again
_MAX_FOLLOWED = 16  # documents


class Subject(Struct, frozen=True, cache_hash=True):
    """All that the cascade can tell elements apart by."""

    matches: frozenset[Match]
    cascades: frozenset[Cascade]
    style: str
    flow: Flow


class Subjects:
    def __init__(
        self,
        markup: Mapping[Document, set[Cascade]],
        toggles: Collection[Toggle] = (),
        flows: Collection[FlowRule] = (),
        whole: Matcher | None = None,
    ) -> None:
        self.toggles, self.flow_rules = toggles, flows
        self.forest = Forest(list(markup), _ROOM)
        self.matcher = Matcher(self.forest, toggles, whole)
        self.members: defaultdict[Subject, set[int]] = defaultdict(set)
        self._matched: dict[Selector, dict[Match, set[int]]] = {}
        self._of: dict[int, Subject] = {}
        self._cascades = list(markup.values())
        cascades = [frozenset(each) for each in self._cascades]
        blanks: dict[tuple[int, str, Flow], Subject] = {}
        for index, flow in self._flows(flows):
            key = self.forest.document_of[index], self.forest.elements[index].attributes.get("style", ""), flow
            if key not in blanks:
                blanks[key] = Subject(frozenset(), cascades[key[0]], key[1], flow)
            self._of[index] = blanks[key]
            self.members[blanks[key]].add(index)

    def _flows(self, rules: Iterable[FlowRule]) -> Iterator[tuple[int, Flow]]:
        """Each element's flow, or "" where rules disagree on it or set it only sometimes."""
        declared: defaultdict[tuple[int, str], set[str | None]] = defaultdict(set)
        for selector, name, value, is_unconditional in rules:
            for match, elements in self.matcher.matches(selector).items() if not selector.pseudo_element else ():
                is_certain = is_unconditional and match == Match(selector)
                for index in elements:
                    declared[index, name] |= {value} if is_certain else {value, None}
        flows = {-1: ("horizontal-tb", "ltr")}
        for index in sorted(self.forest.everything):
            attributes, (mode, direction) = self.forest.elements[index].attributes, flows[self.forest.parent[index]]
            direction = attributes.get("dir", direction).lower()
            if declared:
                mode = _settled(declared.get((index, "writing-mode")), mode)
                direction = _settled(declared.get((index, "direction")), direction)
            if style := attributes.get("style", "").lower():
                mode = "" if "writing-mode" in style else mode
                direction = "" if "direction" in style.replace("-direction", "") else direction
            flows[index] = mode, direction
            yield index, f"{mode} {direction}" if mode and direction in ("ltr", "rtl") else ""

    def take_flow_rules(self, rules: Collection[FlowRule]) -> bool:
        """False if they change any element's flow, after which this is of no more use."""
        self.flow_rules = rules
        return all(self._of[index].flow == flow for index, flow in self._flows(rules))

    def follow(self, markup: Mapping[Document, set[Cascade]], selectors: Iterable[Selector]) -> set[Subject] | None:
        """Matches only the edited documents again, and returns the subjects that gained or lost elements.

        None if more has changed than that can follow, after which this is of no more use.
        """
        forest = self.forest
        if list(markup.values()) != self._cascades:
            return None
        edited = {}
        for number, (old, new) in enumerate(zip(forest.documents, markup, strict=True)):
            if (old.elements, old.has_known_siblings) == (new.elements, new.has_known_siblings):
                forest.documents[number] = new
            else:
                edited[number] = new
        if not edited:
            return set()
        if len(edited) > _MAX_FOLLOWED or not all(starmap(forest.has_room, edited.items())):
            return None
        before = {index: self._of.pop(index) for number in edited for index in forest.numbers(number)}
        for number, document in edited.items():
            forest.replace(number, document)
        roaming, self.matcher = self.matcher.roaming, Matcher(forest, self.toggles)
        if roaming != self.matcher.roaming:
            return None
        part = Subjects({each: markup[each] for each in edited.values()}, self.toggles, self.flow_rules, self.matcher)
        part.update(selectors, ())
        numbers = (index for number in edited for index in forest.numbers(number))
        after = {index: part.of(there) for index, there in zip(numbers, sorted(part.forest.everything), strict=True)}
        self._of |= after
        return self._move(dict(before.items() - after.items()), dict(after.items() - before.items()))

    def _move(self, leaving: dict[int, Subject], joining: dict[int, Subject]) -> set[Subject]:
        flips: defaultdict[Match, set[int]] = defaultdict(set)
        for element, subject in (*leaving.items(), *joining.items()):
            self.members[subject] ^= {element}
            for match in subject.matches:
                flips[match] ^= {element}
        for match, flipped in flips.items():
            matched = self._matched.setdefault(match.selector, {})
            if elements := matched.pop(match, set()) ^ flipped:
                matched[match] = elements
        self._forget_empty(touched := {*leaving.values(), *joining.values()})
        return touched

    def _forget_empty(self, subjects: set[Subject]) -> None:
        for subject in subjects:
            if not self.members[subject]:
                del self.members[subject]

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
        self._forget_empty(touched)
        return touched

    @property
    def flow(self) -> Flow:
        """That of all elements, or unknown."""
        flows = {subject.flow for subject in self.members} or {LEFT_TO_RIGHT}
        return flows.pop() if len(flows) == 1 else ""

    def reached_by(self, selector: Selector) -> set[Subject]:
        return {self._of[element] for elements in self._matched.get(selector, {}).values() for element in elements}

    def of(self, element: int) -> Subject:
        return self._of[element]


def _settled(values: set[str | None] | None, inherited: str) -> str:
    possible = {inherited if value in (None, "inherit") else value for value in values or {None}}
    return (possible.pop() or "") if len(possible) == 1 else ""
