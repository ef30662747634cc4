"""All the elements of a project, numbered in document order and indexed for matching."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

from tiebreak.cascade.markup import Document, Element


class Forest:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.elements: list[Element] = []
        self.parent: list[int] = []
        self.document_of: list[int] = []
        self.first_of: list[int] = []  # each document's first element
        self.children: defaultdict[int, list[int]] = defaultdict(list)
        self.named: defaultdict[tuple[str, str], set[int]] = defaultdict(set)  # by ("tag" | "#" | "." | "[", name)
        self.unplaced: set[int] = set()  # those whose siblings are unknown
        for number, document in enumerate(documents):
            self._add(number, document)
        self.everything = set(range(len(self.elements)))
        self.end = list(range(1, len(self.elements) + 1))  # an element's descendants are the numbers from it to here
        for index in reversed(range(len(self.elements))):
            if (parent := self.parent[index]) >= 0 and self.end[index] > self.end[parent]:
                self.end[parent] = self.end[index]
        self.previous = [-1] * len(self.elements)
        self.following = [-1] * len(self.elements)
        for siblings in self.children.values():
            if siblings[0] not in self.unplaced:
                for left, right in pairwise(siblings):
                    self.following[left], self.previous[right] = right, left

    def _add(self, number: int, document: Document) -> None:
        first, named = len(self.elements), self.named
        self.first_of.append(first)
        self.elements += document.elements
        self.document_of += [number] * len(document.elements)
        for index, element in enumerate(document.elements, first):
            parent = first + element.parent if element.parent >= 0 else -1
            self.parent.append(parent)
            if parent >= 0:
                self.children[parent].append(index)
            if not document.has_known_siblings or (parent < 0 and element.tag != "html"):
                self.unplaced.add(index)
            named["tag", element.tag].add(index)
            for name in element.classes:
                named[".", name].add(index)
            for name in element.attributes:
                named["[", name].add(index)
            if "id" in element.attributes:
                named["#", element.attributes["id"]].add(index)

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

    def inherited(self, index: int, attribute: str) -> str:
        """The nearest value of an attribute such as `lang` or `dir`, in lower case."""
        found = (self.elements[each].attributes.get(attribute) for each in self.lineage(index))
        return next((value.lower() for value in found if value is not None), "")
