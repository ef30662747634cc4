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
        self._numbers = list(range(self.first_of[-1]))  # one object for each, however many sets hold it
        self.elements = [_VACANT] * self.first_of[-1]
        self.parent, self.previous, self.following = ([-1] * self.first_of[-1] for _ in range(3))
        self.end = [0] * self.first_of[-1]  # an element's descendants are the numbers from it to here
        self.children: defaultdict[int, list[int]] = defaultdict(list)
        self.named: defaultdict[tuple[str, str], set[int]] = defaultdict(set)  # by ("tag" | "#" | "." | "[", name)
        self.unplaced: set[int] = set()  # those whose siblings are unknown
        self.everything: set[int] = set()
        for number in range(len(documents)):
            self._add(number)

    def numbers(self, document: int) -> list[int]:
        return self._numbers[(first := self.first_of[document]) : first + len(self.documents[document].elements)]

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
        document, numbers, first = self.documents[number], self.numbers(number), self.first_of[number]
        self.elements[first : first + len(numbers)] = document.elements
        self.end[first : first + len(numbers)] = [*numbers[1:], first + len(numbers)][: len(numbers)]
        self.everything.update(numbers)
        alike: defaultdict[object, list[int]] = defaultdict(list)  # equal start tags share their attributes
        for index, element in zip(numbers, document.elements, strict=True):
            alike[element.tag, element.classes, id(element.attributes)].append(index)
            if element.parent >= 0:
                parent = self.parent[index] = numbers[element.parent]
                siblings = self.children[parent]
                if siblings and document.has_known_siblings:
                    self.previous[index], self.following[siblings[-1]] = siblings[-1], index
                siblings.append(index)
            if not document.has_known_siblings or (element.parent < 0 and element.tag != "html"):
                self.unplaced.add(index)
        for indexes in alike.values():
            for name in _names(self.elements[indexes[0]]):
                self.named[name].update(indexes)
        for index in reversed(numbers):
            if (parent := self.parent[index]) >= 0 and self.end[index] > self.end[parent]:
                self.end[parent] = self.end[index]

    def inside(self, ancestors: set[int], pool: set[int]) -> set[int]:
        """The elements of the pool that descend from any of these."""
        edges = [-1, -1]  # where each outermost subtree starts and ends, in turn
        for ancestor in sorted(ancestors):
            if ancestor >= edges[-1]:
                edges += (ancestor + 1, self.end[ancestor])
        if sum(edges[1::2]) - sum(edges[::2]) < 2 * len(pool):
            subtrees = map(self._numbers.__getitem__, map(slice, edges[::2], edges[1::2]))
            found = pool.intersection(chain.from_iterable(subtrees))
        else:
            found = {element for element in pool if bisect_right(edges, element) & 1}
        return pool if len(found) == len(pool) else found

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
