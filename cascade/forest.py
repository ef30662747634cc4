"""All the elements of a project, numbered in document order and indexed for matching."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain

from tiebreak.cascade.markup import Document, Element
from tiebreak.cascade.text import Span

_VACANT = Element("", {}, (), -1)


def _names(element: Element) -> list[tuple[str, str]]:
    names = [
        ("tag", element.tag),
        *[(".", name) for name in element.classes],
        *[("[", name) for name in element.attributes],
    ]
    return [*names, ("#", element.attributes["id"])] if "id" in element.attributes else names


class Forest:
    def __init__(self, documents: Sequence[Document], room: int = 0) -> None:
        """`room` is how many numbers stay vacant after each document, so that it can grow without moving the rest."""
        sizes = [len(document.elements) + room for document in documents]
        self.documents = list(documents)
        self.first_of = [0, *accumulate(sizes)]  # each document's first number, and then the end
        self.document_of = [number for number, size in enumerate(sizes) for _ in range(size)]
        self.elements = [_VACANT] * self.first_of[-1]
        self.parent, self.previous, self.following = ([-1] * self.first_of[-1] for _ in range(3))
        self.end = [0] * self.first_of[-1]  # an element's descendants are the numbers from it to here
        self.children: defaultdict[int, list[int]] = defaultdict(list)
        self.named: defaultdict[tuple[str, str], set[int]] = defaultdict(set)  # by ("tag" | "#" | "." | "[", name)
        self.unplaced: set[int] = set()  # those whose siblings are unknown
        self.everything: set[int] = set()
        for number in range(len(documents)):
            self._add(number)

    def numbers(self, document: int) -> range:
        return range(self.first_of[document], self.first_of[document] + len(self.documents[document].elements))

    def has_room(self, number: int, document: Document) -> bool:
        return self.first_of[number] + len(document.elements) <= self.first_of[number + 1]

    def replace(self, number: int, document: Document) -> None:
        """Leaves the old sets as they were, since matches may share them."""
        gone = set(self.numbers(number))
        for name in {name for each in (self.documents[number], document) for e in each.elements for name in _names(e)}:
            if kept := self.named.pop(name, gone) - gone:
                self.named[name] = kept
        self.everything, self.unplaced = self.everything - gone, self.unplaced - gone
        for index in gone:
            self.elements[index] = _VACANT
            self.parent[index] = self.previous[index] = self.following[index] = -1
            self.children.pop(index, None)
        self.documents[number] = document
        self._add(number)

    def _add(self, number: int) -> None:
        document, numbers, named = self.documents[number], self.numbers(number), self.named
        self.elements[numbers.start : numbers.stop] = document.elements
        self.everything.update(numbers)
        for index, element in zip(numbers, document.elements, strict=True):
            self.end[index] = index + 1
            if element.parent >= 0:
                self.parent[index] = numbers.start + element.parent
                siblings = self.children[self.parent[index]]
                if siblings and document.has_known_siblings:
                    self.previous[index], self.following[siblings[-1]] = siblings[-1], index
                siblings.append(index)
            if not document.has_known_siblings or (element.parent < 0 and element.tag != "html"):
                self.unplaced.add(index)
            for name in _names(element):
                named[name].add(index)
        for index in reversed(numbers):
            if (parent := self.parent[index]) >= 0 and self.end[index] > self.end[parent]:
                self.end[parent] = self.end[index]

    def inside(self, ancestors: set[int], pool: set[int]) -> set[int]:
        """The elements of the pool that descend from any of these."""
        edges = [-1, -1]  # where each outermost subtree starts and ends, in turn
        for ancestor in sorted(ancestors):
            if ancestor >= edges[-1]:
                edges += (ancestor + 1, self.end[ancestor])
        if sum(edges[1::2]) - sum(edges[::2]) < 4 * len(pool):
            return pool.intersection(chain.from_iterable(map(range, edges[::2], edges[1::2])))
        return {element for element in pool if bisect_right(edges, element) % 2}

    def lineage(self, index: int) -> list[int]:
        """An element, then its ancestors from the nearest."""
        found = []
        while index >= 0:
            found.append(index)
            index = self.parent[index]
        return found

    def span(self, index: int) -> Span:
        """Of an element's start tag."""
        document = self.document_of[index]
        return self.documents[document].span(index - self.first_of[document])

    def inherited(self, index: int, attribute: str) -> str:
        """The nearest value of an attribute such as `lang` or `dir`, in lower case."""
        found = (self.elements[each].attributes.get(attribute) for each in self.lineage(index))
        return next((value.lower() for value in found if value is not None), "")
