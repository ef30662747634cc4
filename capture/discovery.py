"""Writes an inventory from what a project's pages and sheets hold."""

import re
from collections import Counter
from collections.abc import Iterator
from math import ceil, floor

from msgspec.structs import replace

from tiebreak.capture.bench import PLAIN_SELECTOR
from tiebreak.capture.impact import GEOMETRY
from tiebreak.capture.inventory import Entry, Inventory, Page, Setting, Variant
from tiebreak.capture.naming import is_drawn, selector_for
from tiebreak.capture.site import Site
from tiebreak.capture.specimen import matcher_of
from tiebreak.capture.targets import bench_target
from tiebreak.cascade import linker
from tiebreak.cascade.layers import Cascade
from tiebreak.cascade.logic import tests
from tiebreak.cascade.markup import Document
from tiebreak.cascade.matching import Matcher
from tiebreak.cascade.properties import LEFT_TO_RIGHT, targets
from tiebreak.cascade.selectors import Selector, Simple
from tiebreak.cascade.sheet import Rule, Sheet
from tiebreak.cascade.subjects import Subjects

MAX_BREAKPOINTS = 4
MAX_THEMES = 4
_ALWAYS_PINNED = ("color", "background-color", "display", "font-size")
_SCREENS = {
    "desktop": (1440, 900),
    "laptop": (1100, 800),
    "tablet": (820, 1024),
    "phablet": (600, 900),
    "phone": (390, 844),
}
_THEME_WORD = re.compile(r"theme|dark-?mode|light-?mode|scheme|density|contrast|\A(dark|light|night)\Z")
_ROOTS = {Simple(":", "root"): "html", Simple("tag", "html"): "html", Simple("tag", "body"): "body"}


def _rules(sheets: list[Sheet]) -> list[Rule]:
    return [rule for sheet in sheets for rule in sheet.rules]


def _prominence(page: str) -> tuple[int, bool, str]:
    return page.count("/"), not page.endswith("index.html"), page


def pinned_properties(rules: list[Rule]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What the sheets declare. Whatever layout would decide is pinned as computed, so that fonts do not matter."""
    declared = {
        each.name for rule in rules for each in rule.declarations if each.name != "all" and each.name[:2] != "--"
    }
    names = sorted({longhand for name in (*declared, *_ALWAYS_PINNED) for longhand in targets(name, LEFT_TO_RIGHT)})
    computed = [name for name in names if GEOMETRY.fullmatch(name) or name.startswith(("margin", "padding"))]
    return tuple(name for name in names if name not in computed), tuple(computed)


def _screens(rules: list[Rule], variables: set[str]) -> list[Variant]:
    """One viewport between each two of the most used breakpoints, the widest first."""
    uses: Counter[int] = Counter()  # by the first width on the wide side
    for condition, count in Counter(rule.condition for rule in rules).items():
        for test in (test for test in tests(condition) if test.variable == "width"):
            uses[ceil(float(test.value)) if test.operator == "<" else floor(float(test.value)) + 1] += count
    edges: list[int] = []
    for edge, _ in uses.most_common():
        if 240 < edge < 4000 and len(edges) < MAX_BREAKPOINTS and all(abs(edge - other) > 2 for other in edges):
            edges.append(edge)
    edges.sort(reverse=True)
    has_touch = any("hover" in name or "pointer" in name for name in variables)
    screens = []
    for above, start in zip([10_000, *edges], [*edges, 0], strict=True):
        fitting = [(name, size) for name, size in _SCREENS.items() if start <= size[0] < above]
        width = min(start + 100, (start + above) // 2) if start else above - 20
        name, size = fitting[0 if start or not edges else -1] if fitting else (f"w{width}", (width, 900))
        screens.append(Variant(name, *size, touch=has_touch and size[0] < 900, color_scheme="light", set=()))
    if has_touch and not screens[-1].touch:
        screens.append(Variant("phone", *_SCREENS["phone"], touch=True, color_scheme="light", set=()))
    return screens


def _themes(rules: list[Rule], documents: list[Document]) -> Iterator[tuple[str, Setting]]:
    """Classes and data- attributes that restyle a page from its root."""
    uses: Counter[Simple] = Counter()
    hosts: dict[Simple, str] = {}
    for rule in rules:
        tokens = sum(each.name.startswith("--") for each in rule.declarations)
        for selector in (branch.selector for branch in rule.branches):
            root = next((_ROOTS[simple] for simple in selector.compounds[0] if simple in _ROOTS), None)
            marks = [simple for simple in selector.compounds[0] if simple not in _ROOTS]
            if len(marks) != 1 or not (marks[0].kind == "." or (marks[0].kind == "[" and marks[0].name[:5] == "data-")):
                continue
            sets_tokens = tokens and not selector.combinators
            if (root and sets_tokens) or (
                _THEME_WORD.search(marks[0].name) and (root or sets_tokens or selector.combinators)
            ):
                uses[marks[0]] += 1 + tokens
                hosts.update({marks[0]: root} if root else {})
    roots = [element for document in documents for element in document.elements if element.tag in ("html", "body")]
    for mark, _ in uses.most_common(MAX_THEMES):
        if mark.kind == ".":
            if not roots or not all(mark.name in each.classes for each in roots if each.tag == hosts.get(mark, "body")):
                yield mark.name, Setting(hosts.get(mark, "body"), (mark.name,))
        elif not roots or any(each.attributes.get(mark.name) != mark.value for each in roots if each.tag == "html"):
            yield mark.value or mark.name[5:], Setting(hosts.get(mark, "html"), attributes={mark.name: mark.value})


def _variants(rules: list[Rule], documents: list[Document]) -> tuple[Variant, ...]:
    """Every viewport plain, and each theme at the widest and the narrowest."""
    variables = {test.variable for condition in {rule.condition for rule in rules} for test in tests(condition)}
    screens = _screens(rules, variables)
    variants = {screen.name: screen for screen in screens}
    for screen in (screens[0], screens[-1]):
        themed = [
            replace(screen, name=f"{screen.name}-{name}", set=(each,)) for name, each in _themes(rules, documents)
        ]
        if "prefers-color-scheme" in variables:
            themed.append(replace(screen, name=f"{screen.name}-prefers-dark", color_scheme="dark"))
        variants.update((variant.name, variant) for variant in themed)
    return tuple(variants.values())


def _entries(matcher: Matcher, element: int, boxes: set[str]) -> Iterator[Entry]:
    forest, selector = matcher.forest, selector_for(matcher, element)
    lineage = [(at, forest.elements[at]) for at in forest.lineage(element)]
    is_hidden = any("hidden" in each.classes or "hidden" in each.attributes for _, each in lineage)
    closed = [at for at, each in lineage if each.tag in ("dialog", "details") and "open" not in each.attributes]
    opened = tuple(Setting(selector_for(matcher, at), attributes={"open": ""}) for at in closed)
    yield Entry(selector, selector, unhide=is_hidden, custom=selector in ("html", "body"), set=opened)
    yield from (Entry(selector + box, selector, box, is_hidden, set=opened) for box in sorted(boxes))


def _element_pages(site: Site, pages: list[linker.Page], rules: list[Rule], known: Inventory | None) -> Iterator[Page]:
    """Of elements that the same rules reach, the first stands for all."""
    documents = {page.name: document for page in pages if (document := site.plain_document(page.name))}
    cascades = {page.name: page.cascade for page in pages}
    subjects = Subjects({document: {cascades[name]} for name, document in documents.items()})
    sheets_of: dict[Selector, set[str]] = {}
    for rule in rules:
        for branch in rule.branches:
            sheets_of.setdefault(branch.selector, set()).add(rule.place.anchor.sheet)
    subjects.update(sheets_of, ())
    drawing = {
        b.selector for rule in rules if any(d.name == "content" for d in rule.declarations) for b in rule.branches
    }
    kinds: dict[object, frozenset[Selector]] = {}

    def kind(element: int) -> frozenset[Selector]:
        if (subject := subjects.of(element)) not in kinds:
            loaded = {load.sheet for cascade in subject.cascades for load in cascade.loads}
            kinds[subject] = frozenset(
                m.selector for m in subject.matches if not loaded.isdisjoint(sheets_of[m.selector])
            )
        return kinds[subject]

    listed = {site.file_of(page.url): page for page in reversed(known.pages if known else ()) if page.url}
    firsts = dict(zip(documents, subjects.forest.first_of[:-1], strict=True))
    seen = {frozenset[Selector]()}
    for name in documents.keys() & listed.keys():
        found = (matcher_of(documents[name], frozenset()).select(entry.selector) for entry in listed[name].elements)
        seen |= {kind(firsts[name] + min(elements)) for elements in found if elements}
    for name in sorted(documents, key=_prominence):
        entries: list[Entry] = []
        for element in range(len(documents[name].elements)):
            selectors = kind(firsts[name] + element)
            if selectors not in seen and is_drawn(subjects.forest, firsts[name] + element):
                seen.add(selectors)
                boxes = {each.pseudo_element for each in selectors & drawing} & {"::before", "::after"}
                entries += _entries(matcher_of(documents[name], frozenset()), element, boxes)
        if entries:
            yield Page(listed[name].name if name in listed else name, f"/{name}", elements=tuple(entries))


def _bench_pages(pages: list[linker.Page], sheets: dict[str, Sheet], known: Inventory | None) -> Iterator[Page]:
    """Each selector that a cascade declares more than once, on the first cascade that does."""
    seen = {text for page in (known.pages if known else ()) for text in (*page.bench, *page.branches)}
    names = {page.name for page in (known.pages if known else ())}
    listed = {page.cascade_of: page.name for page in (known.pages if known else ())}
    firsts: dict[Cascade, linker.Page] = {}
    for page in sorted(pages, key=lambda page: _prominence(page.name)):
        firsts.setdefault(page.cascade, page)
    for page in firsts.values():
        loaded = [sheets[key] for key in dict.fromkeys(load.sheet for load in page.cascade.loads)]
        branches = [branch for rule in _rules(loaded) for branch in rule.branches]
        counts = Counter(branch.selector for branch in branches)
        texts = {branch.selector: branch.text for branch in reversed(branches) if counts[branch.selector] > 1}
        fresh = sorted(text for text in set(texts.values()) - seen if not isinstance(bench_target(text), str))
        seen.update(fresh)
        if fresh:
            name = listed.get(page.name) or ("bench" if "bench" not in names else f"bench of {page.name}")
            names.add(name)
            plain = tuple(text for text in fresh if PLAIN_SELECTOR.fullmatch(text))
            yield Page(
                name, cascade_of=page.name, bench=plain, bench_selectors=tuple(t for t in fresh if t not in plain)
            )


def discover(site: Site, known: Inventory | None = None) -> Inventory:
    """With `known`, its pages hold only what that inventory lacks."""
    linked = site.linked if site.linked.sheets else linker.link(site.sources, site.options)
    pages = [page for page in linked.pages if page.cascade.loads]
    rules = _rules(list(linked.sheets.values()))
    properties, computed = pinned_properties(rules)
    found = (*_element_pages(site, pages, rules, known), *_bench_pages(pages, linked.sheets, known))
    return Inventory(properties, _variants(rules, list(linked.markup)), found, computed)
