"""Works out what each page loads, and in which order."""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from tiebreak.cascade.conditions import media
from tiebreak.cascade.findings import Flaw
from tiebreak.cascade.layers import Cascade, Load, Mention, Route
from tiebreak.cascade.limits import MAX_IMPORT_DEPTH, MAX_LOADS
from tiebreak.cascade.logic import ALWAYS, both, flag
from tiebreak.cascade.markup import Document, Reference
from tiebreak.cascade.resolver import PAGE_SUFFIXES, SCRIPT_SUFFIXES, is_remote
from tiebreak.cascade.scripts import Script, Toggle
from tiebreak.cascade.sheet import LayerMention, Place, Sheet
from tiebreak.cascade.sources import Sources
from tiebreak.cascade.templates import STATIC, UNKNOWN
from tiebreak.cascade.text import Span

_UNCOMPILED = (".scss", ".sass", ".less", ".styl")
_NOT_APPLIED = re.compile(r"\?(inline|raw|url)\b")

Site = Span | Place  # where a link is written: in markup or a script, or in a sheet


class Options(Struct, frozen=True):
    is_own: Callable[[str], bool] = lambda path: True  # false for vendors' files
    is_page: Callable[[str], bool] = lambda path: True
    sheets: Sequence[str] = ()  # a cascade that settings state, in order
    remote: Mapping[str, str] = field(default_factory=dict)  # local copies of remote sheets, by URL


class Page(Struct, frozen=True):
    """A page, a script entry, the sheets that settings list, or a sheet that nothing loads."""

    name: str
    cascade: Cascade
    sites: dict[Route, Site]
    kind: str  # "page", "entry", "listed" or "alone"
    gaps: tuple[tuple[int, str], ...]  # each URL that could not be resolved, after how many loads

    @property
    def lacks(self) -> list[str]:
        return list(dict.fromkeys(url for _, url in self.gaps))


class BrokenLink(Struct, frozen=True):
    site: Site
    url: str
    reason: str  # "missing", "remote", "uncompiled" or "too many"


class Linked(Struct):
    pages: list[Page] = field(default_factory=list)
    sheets: dict[str, Sheet] = field(default_factory=dict)
    markup: dict[Document, set[Cascade]] = field(default_factory=dict)  # and the cascades that it is evidence for
    loose: list[Document] = field(default_factory=list)  # markup that may end up on any page
    toggles: set[Toggle] = field(default_factory=set)
    broken: dict[BrokenLink, None] = field(default_factory=dict)
    flaws: set[Flaw] = field(default_factory=set)
    sites: dict[str, dict[Site, None]] = field(default_factory=dict)  # for each sheet, all that links to it

    def with_imports(self, key: str) -> set[str]:
        found = set()
        for cascade in {page.cascade for page in self.pages}:
            for route in (load.route for load in cascade.loads if load.sheet == key):
                found |= {load.sheet for load in cascade.loads if load.route[: len(route)] == route}
        return found


class _PageLinker:
    def __init__(self, sources: Sources, linked: Linked, is_own: Callable[[str], bool]) -> None:
        self.sources, self.linked, self.is_own = sources, linked, is_own
        self.loads: list[Load] = []
        self.mentions: list[Mention] = []
        self.sites: dict[Route, Site] = {}
        self.modules: set[str] = set()
        self.markup: list[Document] = []
        self.gaps: list[tuple[int, str]] = []
        self.count = 0

    def finish(self, name: str, kind: str) -> Cascade:
        cascade = self.sources.shared(Cascade(tuple(self.loads), tuple(self.mentions)))
        self.linked.pages.append(Page(name, cascade, self.sites, kind, tuple(self.gaps)))
        for document in self.markup:
            self.linked.markup.setdefault(document, set()).add(cascade)
        return cascade

    def top_level(self, sheet: Sheet, site: Site | None, query: str = "", guard: str = "") -> None:
        self.count += 1
        condition = both(media(query), flag(f"loaded {guard}") if guard else ALWAYS)
        at_rules = () if media(query) is ALWAYS else (f"@media {query}",)
        self.load(sheet, Load(sheet.key, (self.count,), condition, at_rules), site, (sheet.key,))

    def load(self, sheet: Sheet, load: Load, site: Site | None, importers: tuple[str, ...]) -> None:
        self.linked.sheets[sheet.key] = sheet
        if site:
            self.sites[load.route] = site
            self.linked.sites.setdefault(sheet.key, {})[site] = None
        for number, link in enumerate(sheet.links):
            route, condition = (*load.route, number), both(load.condition, link.condition)
            layer = load.layer_of(link.layer)
            if link.layer:
                self.mentions.append(
                    Mention(layer, route, condition, isinstance(link, LayerMention) and link.is_statement)
                )
            if isinstance(link, LayerMention) or link.url.startswith("data:"):
                continue
            resolver = self.sources.resolver
            path = resolver.url(link.url, sheet.file) or resolver.module(link.url, sheet.file)
            if path is None:
                self.broken(link.place, link.url)
            elif len(self.sites) > MAX_LOADS or len(importers) > MAX_IMPORT_DEPTH:
                self.linked.broken[BrokenLink(link.place, link.url, "too many")] = None
            elif path not in importers:  # browsers skip an import that closes a cycle
                imported = Load(path, route, condition, load.at_rules + link.at_rules, layer)
                self.load(self.sources.sheet(path), imported, link.place, (*importers, path))
        self.loads.append(load)

    def broken(self, site: Site, url: str) -> None:
        reason = "remote" if is_remote(url) else "uncompiled" if url.endswith(_UNCOMPILED) else "missing"
        url = url.removeprefix(STATIC).replace(UNKNOWN, "…")
        self.linked.broken[BrokenLink(site, url, reason)] = None
        self.gaps.append((len(self.loads), url))

    def document(self, document: Document) -> None:
        self.markup.append(document)
        # A bundler adds the styles of scripts after those that the page links itself.
        for reference in sorted(document.references, key=lambda each: each.tag == "script"):
            path = self.sources.resolver.url(reference.url, document.file, document.base) if reference.url else None
            if reference.tag == "script":
                self.script_reference(reference, path)
            elif reference.tag == "style":
                self.top_level(
                    self.sources.inline_sheet(reference.span), reference.span, reference.media, reference.guard
                )
            elif path and not path.endswith(_UNCOMPILED):
                self.top_level(self.sources.sheet(path), reference.span, reference.media, reference.guard)
            elif not reference.url.startswith("data:") and reference.url.strip(UNKNOWN):
                self.broken(reference.span, reference.url)

    def script_reference(self, reference: Reference, path: str | None) -> None:
        if not reference.url:
            self.entry(self.sources.script(reference.span.file, reference.span))
        elif path and self.is_own(path) and path not in self.modules:
            self.modules.add(path)
            self.entry(self.sources.script(path))

    def entry(self, script: Script) -> None:
        """Follows imports depth first, each module once, and leaves dynamic imports until last."""
        pending = [(each, "") for each in reversed(self.visit(script).imports)]
        while pending:
            each, guard = pending.pop()
            if each.is_dynamic:
                pending.insert(0, (replace(each, is_dynamic=False), each.specifier))
                continue
            path = self.sources.resolver.module(each.specifier, each.span.file)
            if path in self.modules or _NOT_APPLIED.search(each.specifier):
                continue
            if path and path.lower().endswith(".css"):
                self.top_level(self.sources.sheet(path), each.span, guard=guard)
            elif path and path.endswith(SCRIPT_SUFFIXES) and self.is_own(path):
                pending += [(inner, guard) for inner in reversed(self.visit(self.sources.script(path)).imports)]
            elif each.specifier.endswith((".css", *_UNCOMPILED)):
                self.broken(each.span, each.specifier)
            self.modules.update([path] if path else [])

    def visit(self, script: Script) -> Script:
        self.linked.toggles |= script.toggles
        self.linked.flaws.update(script.markup.flaws)
        self.markup += [script.markup] * bool(script.markup.elements)
        return script


def link_page(sources: Sources, document: Document, is_own: Callable[[str], bool]) -> Linked:
    linker = _PageLinker(sources, Linked(), is_own)
    linker.document(document)
    linker.finish(document.file, "page")
    return linker.linked


def link_pages(sources: Sources, options: Options) -> Linked:
    """Pages, script entries and the sheets that settings list."""
    linked, is_own = Linked(), options.is_own
    paths = sorted(filter(is_own, sources.files.paths()))
    reached: set[str] = set()

    templates = {path: sources.documents(path) for path in paths if path.lower().endswith(PAGE_SUFFIXES)}
    parts = {part for _, used in templates.values() for part in used}
    for path, (documents, _) in templates.items():
        linked.flaws.update(flaw for document in documents for flaw in document.flaws)
        for document in documents if path not in parts or documents[0].is_whole else ():
            has_styles = any(each.tag != "script" for each in document.references)
            if options.is_page(path) and (document.is_whole or has_styles):
                linker = _PageLinker(sources, linked, is_own)
                linker.document(document)
                linker.finish(path, "page")
                reached |= linker.modules
            elif not document.is_whole:
                linked.loose.append(document)

    unreached = {p: sources.script(p) for p in paths if p.endswith(SCRIPT_SUFFIXES) and p not in reached}
    imported = {sources.resolver.module(each.specifier, path) for path in unreached for each in unreached[path].imports}
    for path in sorted(unreached, key=imported.__contains__):
        if path not in reached:
            linker = _PageLinker(sources, linked, is_own)
            linker.entry(unreached[path])
            reached |= linker.modules
            if linker.loads:
                linker.finish(path, "entry")
            else:
                linked.loose += linker.markup

    if options.sheets:
        linker = _PageLinker(sources, linked, is_own)
        for path in options.sheets:
            linker.top_level(sources.sheet(path), None)
        linker.markup = [each for each, cascades in linked.markup.items() if not any(c.loads for c in cascades)]
        linker.finish("settings", "listed")
    return linked


def link(sources: Sources, options: Options) -> Linked:
    """The pages, and by itself each sheet that none of them loads."""
    linked = link_pages(sources, options)
    paths = sorted(path for path in sources.files.paths() if path.lower().endswith(".css") and options.is_own(path))
    alone = {path: sources.sheet(path) for path in paths if path not in linked.sheets}
    imports = ((path, each) for path in alone for each in alone[path].links if not isinstance(each, LayerMention))
    imported = {sources.resolver.url(each.url, path) for path, each in imports}
    for path in sorted(alone, key=imported.__contains__):
        if path not in linked.sheets:
            linker = _PageLinker(sources, linked, options.is_own)
            linker.top_level(alone[path], None)
            linker.finish(path, "alone")
    everywhere = {page.cascade for page in linked.pages}
    linked.markup.update((document, everywhere) for document in linked.loose)
    return linked
