"""The things that one page measures, in the form that js/measure.js takes."""

import re
from functools import cached_property
from itertools import count

from msgspec import Raw, Struct, json

from tiebreak.capture.bench import FORCE, Node, benches, plain_bench
from tiebreak.capture.inventory import Inventory, Page, Setting
from tiebreak.capture.steady import families_read
from tiebreak.cascade.selector_parser import parse_selector
from tiebreak.cascade.selectors import Selector, serialize

# What getComputedStyle can read of pseudo-elements, besides the ::-webkit-* parts that get a stand-in.
_READABLE = re.compile(
    r"::(before|after|marker|placeholder|selection|first-line|first-letter|backdrop|file-selector-button"
    r"|details-content|checkmark|picker-icon|target-text|spelling-error|grammar-error|highlight\(.*\))"
)
_batch_numbers = count()


class Reading(Struct, frozen=True, cache_hash=True):
    """The properties to read: as getComputedStyle resolves them, and as Typed OM computes them."""

    resolved: tuple[str, ...]
    computed: tuple[str, ...] = ()


class Target(Struct, frozen=True, rename="camel", omit_defaults=True):
    key: str
    reading: int = 0
    selector: str = ""
    trees: tuple[Node, ...] | None = None
    verify: str = ""
    pseudo: str | None = None
    unhide: bool = False
    custom: bool = False
    line_relative: tuple[str, ...] = ()
    set: tuple[Setting, ...] = ()


class Batch:
    def __init__(self, page: Page, targets: list[Target], readings: list[Reading], refused: dict[str, str]) -> None:
        self.number = next(_batch_numbers)
        self.page, self.targets, self.readings = page, targets, readings
        self.refused = refused  # keys that cannot be measured, and why

    @cached_property
    def encoded(self) -> Raw:
        targets = json.encode(self.targets)
        readings = [
            {"resolved": each.resolved, "computed": each.computed, "families": [*map(families_read, each.resolved)]}
            for each in self.readings
        ]
        return Raw(json.encode({"targets": Raw(targets), "readings": readings, "forces": FORCE.encode() in targets}))


def bench_target(text: str, reading: int = 0) -> Target | str:
    """A target for any selector, or why there can be none."""
    selector = parse_selector(text)
    if selector is None:
        return "Chromium does not understand it"
    pseudo = "::after" if re.fullmatch(r"::-webkit-[\w:-]+", selector.pseudo_element) else selector.pseudo_element
    if pseudo and not _READABLE.fullmatch(pseudo):
        return f"script cannot read the styles of {pseudo}"
    host = serialize(Selector(selector.compounds, selector.combinators, selector.specificity))
    return Target(text, reading, trees=benches(text), verify=host, pseudo=pseudo or None)


def batch_of(page: Page, inventory: Inventory) -> Batch:
    targets = {
        e.key: Target(e.key, 0, e.selector, None, "", e.pseudo, e.unhide, e.custom, e.line_relative_properties, e.set)
        for e in page.elements
    }
    targets.update((text, Target(text, trees=(plain_bench(text),))) for text in page.bench)
    built = {text: bench_target(text) for text in page.branches}
    targets.update((text, each) for text, each in built.items() if isinstance(each, Target))
    refused = {text: each for text, each in built.items() if isinstance(each, str)}
    resolved = tuple(name for name in dict.fromkeys(inventory.properties) if name not in inventory.computed_properties)
    return Batch(
        page, list(targets.values()), [Reading(resolved, tuple(dict.fromkeys(inventory.computed_properties)))], refused
    )
