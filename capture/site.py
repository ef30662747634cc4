"""One revision of a project, as the browser gets to see it."""

import posixpath
import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from html import escape
from urllib.parse import quote, unquote, urljoin, urlsplit

import turbohtml
from msgspec import Struct

from tiebreak.capture.errors import MissingPage
from tiebreak.capture.inventory import Page
from tiebreak.capture.origin import Origin, ServedTree
from tiebreak.capture.tree import Tree
from tiebreak.cascade import linker
from tiebreak.cascade.markup import Document, parse_markup
from tiebreak.cascade.resolver import Resolver
from tiebreak.cascade.sheet import Import, Sheet
from tiebreak.cascade.sources import Sources
from tiebreak.cascade.templates import Piece, Rendering, has_tags

# No server listens here: the browser's requests are answered in this process.
HOME = "http://tiebreak.localhost"
_EMPTY = "<!doctype html>"
_STYLES = "link[rel~=stylesheet i], style"


class _ServedResolver(Resolver):
    def url(self, url: str, file: str, base: str = "") -> str | None:
        """A root-relative URL is tried from the project root first, as a static server would."""
        from_root = super().url("." + url, "") if re.match(r"/[^/]", url) else None
        return from_root or super().url(url, file, base)


class Markup(Struct, frozen=True, cache_hash=True):
    """A page made ready for measuring."""

    url: str
    text: str
    stage: tuple[str, ...]  # pages with the same can take turns in one tab, without loading their sheets again


class Scene(Struct, frozen=True, eq=False):
    markup: Markup
    document: Document  # for positions in the page's source
    page: linker.Page
    sheets: dict[str, Sheet]
    responses: dict[str, str | Sheet]  # all that the browser may ask for, by URL


def _url_of(path: str) -> str:
    return f"{HOME}/{quote(path)}"


@lru_cache(maxsize=256)
def _parsed(file: str, text: str) -> Document:
    return parse_markup(file, Rendering(text, (Piece(0, file, 0, ""),)))


@lru_cache(maxsize=256)
def _prepare(file: str, text: str, donor: str | None, hrefs: tuple[tuple[str, str], ...], extra: str) -> Markup:
    tree = turbohtml.parse(text, allow_declarative_shadow_roots=False)
    tree.remove("script")
    head = tree.select("head")[0]
    for node in tree.select("[autofocus]"):
        del node.attrs["autofocus"]
    for node in tree.select("meta[http-equiv=refresh i]"):
        del node.attrs["http-equiv"]
    if donor is not None:
        tree.remove("link[rel=stylesheet]")
        head.insert_adjacent_html(
            "beforeend", "".join(n.html for n in turbohtml.parse(donor).select("link[rel=stylesheet]"))
        )
    resolved = dict(hrefs)
    for node in tree.select("link[href]"):
        if href := resolved.get((node.attr("href") or "").strip()):
            node.attrs["href"] = href
            for name in {"integrity", "crossorigin"} & set(node.attrs):  # an edited sheet must still load
                del node.attrs[name]
        elif node.matches(_STYLES):  # it cannot load, and would keep this page from sharing a tab with others
            del node.attrs["rel"]
    head.insert_adjacent_html("beforeend", extra)
    doctype = re.match(r"(?:\s|<!--.*?-->)*(<!doctype[^>]*>)", text, re.I | re.S)
    root = tree.select("html")[0].html
    styles = [node.html for node in tree.select(_STYLES)]
    stands_alone = len(styles) != len([n for n in head.select(_STYLES) if n.parent == head]) or re.search(
        r"<base|shadowrootmode|content-security-policy|<frameset", root, re.I
    )
    folder = posixpath.dirname(file) if re.search(r"url\(|@import", root, re.I) else ""
    prologue = doctype[1] if doctype else ""
    return Markup(_url_of(file), prologue + root, (root,) if stands_alone else (prologue.lower(), folder, *styles))


class Site:
    def __init__(
        self,
        tree: Tree,
        options: linker.Options,
        origin: str | None = None,
        earlier: "Site | None" = None,
        prefer_project: bool = True,
    ) -> None:
        """`prefer_project` takes a sheet from the project's files even where the origin serves it."""
        self.tree, self.options = tree, options
        self.origin = Origin(origin) if origin else None
        files = ServedTree(tree, self.origin, prefer_project) if self.origin else tree
        self.sources: Sources = Sources(_ServedResolver(files, options.remote), earlier.sources if earlier else None)
        self._files = files
        self._scenes: dict[tuple[str, str | None, str | None], Scene] = {}

    @cached_property
    def linked(self) -> linker.Linked:
        return linker.link_pages(self.sources, self.options)

    def scene(self, page: Page) -> Scene:
        key = page.url, page.stylesheets_from, page.cascade_of
        if key not in self._scenes:
            self._scenes[key] = self._cascade_scene(page.cascade_of) if page.cascade_of else self._page_scene(page)
        return self._scenes[key]

    def plain_document(self, file: str) -> Document | None:
        """A page that needs no rendering: one with no template tags."""
        text = self.sources.text(file)
        is_plain = file.lower().endswith((".html", ".htm")) and text and not has_tags(text)
        return self.sources.documents(file)[0][0] if is_plain else None

    def has(self, page: Page) -> bool:
        try:
            self.scene(page)
        except MissingPage:
            return False
        return True

    @staticmethod
    def file_of(url: str) -> str:
        file = unquote(urlsplit(url).path).lstrip("/")
        return file + "index.html" * (not file or file.endswith("/"))

    def _page(self, url: str) -> tuple[str, str]:
        file = self.file_of(url)
        text = self.origin.page(url) if self.origin else self.tree.read(file)
        if text is None:
            raise MissingPage(
                f"The page {url} is not {f'served by {self.origin.url}' if self.origin else 'in the project'}"
            )
        if self.origin and self.tree.read(file) != text:
            file += " (as served)"
            self._files.texts[file] = text
        return file, text

    def _page_scene(self, page: Page) -> Scene:
        file, text = self._page(page.url)
        document = self.plain_document(file) or _parsed(file, text)
        linking, donor = document, None
        if page.stylesheets_from:
            donor_file, donor = self._page(page.stylesheets_from)
            kept = [each for each in document.references if each.tag == "style"]
            given = [each for each in _parsed(donor_file, donor).references if each.tag == "link"]
            linking = Document(donor_file, [], document.span, (*kept, *given), _parsed(donor_file, donor).base)
        linked = linker.link_page(self.sources, linking, self.options.is_own)
        resolve = self.sources.resolver.url
        paths = {
            each.url: resolve(each.url, linking.file, linking.base) for each in linking.references if each.tag == "link"
        }
        hrefs = tuple((url, _url_of(path)) for url, path in paths.items() if path)
        tagged = {each.span for each in linking.references if each.tag != "script"}
        bundled = self._style_tags(linked.pages[0], linked.sheets, lambda site: site not in tagged)
        return self._scene(_prepare(file, text, donor, hrefs, bundled), document, linked.pages[0], linked)

    def _cascade_scene(self, name: str) -> Scene:
        name = name.lstrip("/")
        if name.lower().endswith((".html", ".htm")) and self.tree.exists(name):  # spares linking every other page
            linked = linker.link_page(self.sources, self.sources.documents(name)[0][0], self.options.is_own)
        else:
            linked = linker.link(self.sources, self.options) if name.lower().endswith(".css") else self.linked
        page = next((page for page in linked.pages if page.name == name), None)
        if page is None:
            raise MissingPage(f"{name} is not a page, a script entry or a sheet of this project")
        markup = _prepare(name, _EMPTY, None, (), self._style_tags(page, linked.sheets, lambda site: True))
        return self._scene(markup, _parsed("", _EMPTY), page, linked)

    def _style_tags(self, page: linker.Page, sheets: dict[str, Sheet], wanted: Callable[[object], bool]) -> str:
        tags = []
        for load in page.cascade.loads:
            if len(load.route) == 1 and wanted(page.sites.get(load.route)):
                sheet = sheets[load.sheet]
                media = "".join(f' media="{escape(each.removeprefix("@media "))}"' for each in load.at_rules)
                link = f'<link rel="stylesheet" href="{_url_of(sheet.file)}"{media}>'
                tags.append(link if sheet.key == sheet.file else f"<style{media}>{sheet.text}</style>")
        return "".join(tags)

    def _scene(self, markup: Markup, document: Document, page: linker.Page, linked: linker.Linked) -> Scene:
        sheets = {load.sheet: linked.sheets[load.sheet] for load in page.cascade.loads}
        responses: dict[str, str | Sheet] = {_url_of(key): sheet for key, sheet in sheets.items() if key == sheet.file}
        resolver = self.sources.resolver
        for sheet in sheets.values():
            for link in sheet.links:
                path = isinstance(link, Import) and (
                    resolver.url(link.url, sheet.file) or resolver.module(link.url, sheet.file)
                )
                if isinstance(link, Import) and path:  # an import that only a bundler or a setting resolves is sent on
                    responses.setdefault(
                        plain_url(urljoin(_url_of(sheet.file), link.url)), f'@import "{_url_of(path)}";'
                    )
        return Scene(markup, document, page, sheets, responses)


def plain_url(url: str) -> str:
    """A URL without its query, in one spelling."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}{quote(unquote(parts.path))}"
