"""Parses each file once, and again only when its text changes."""

from functools import cache
from weakref import WeakValueDictionary

from tiebreak.cascade.layers import Cascade
from tiebreak.cascade.markup import Document, parse_markup
from tiebreak.cascade.resolver import Resolver
from tiebreak.cascade.scripts import Script, parse_script
from tiebreak.cascade.sheet import Sheet
from tiebreak.cascade.syntax import parse_sheet
from tiebreak.cascade.templates import render, without_tags
from tiebreak.cascade.text import Lines, Span


class Sources:
    def __init__(self, resolver: Resolver, earlier: "Sources | None" = None) -> None:
        """`earlier` is another revision of the project, whose parsed sheets are reused."""
        self.files, self.resolver = resolver.files, resolver
        self._sheets: dict[str, Sheet] = dict(earlier._sheets) if earlier else {}
        self._documents: dict[str, tuple[dict[str, str | None], list[Document]]] = (
            dict(earlier._documents) if earlier else {}
        )
        self._scripts: dict[tuple[str, int], tuple[str, Script]] = dict(earlier._scripts) if earlier else {}
        self._lines: dict[str, Lines] = {}
        self._cascades: WeakValueDictionary[object, Cascade] = WeakValueDictionary()

    def files_came_or_went(self) -> None:
        self.resolver = Resolver(self.files, self.resolver.remote)
        self._scripts.clear()
        self._documents = {path: entry for path, entry in self._documents.items() if len(entry[0]) == 1}

    def shared(self, cascade: Cascade) -> Cascade:
        """One object for equal cascades, which makes comparing them free."""
        return self._cascades.setdefault((cascade.loads, cascade.mentions), cascade)

    def text(self, path: str) -> str:
        return self.files.read(path) or ""

    def lines(self, path: str) -> Lines:
        text = self.text(path)
        if path not in self._lines or self._lines[path].text != text:
            self._lines[path] = Lines(text, earlier=self._lines.get(path))
        return self._lines[path]

    def where(self, span: Span) -> str:
        return f"{span.file}:{self.lines(span.file).number(span.start)}"

    def sheet(self, path: str) -> Sheet:
        return self._sheet(path, path, 0, self.text(path))

    def inline_sheet(self, span: Span) -> Sheet:
        text = self.text(span.file)
        number = text[: span.start].lower().count("<style")  # unlike its offset, this survives typing
        return self._sheet(f"{span.file}#{number}", span.file, span.start, without_tags(text[span.start : span.end]))

    def _sheet(self, key: str, file: str, offset: int, text: str) -> Sheet:
        known = self._sheets.get(key)
        if known is None or known.text != text:
            self._sheets[key] = parse_sheet(text, file, offset, key, known)
        elif known.offset != offset:
            self._sheets[key] = Sheet(key, file, offset, text, known.blocks, known.starts)
        return self._sheets[key]

    def documents(self, path: str) -> tuple[list[Document], list[str]]:
        """A page as each of its template's branches renders it, and the other templates that went into it."""
        if path not in self._documents or any(self.files.read(p) != t for p, t in self._documents[path][0].items()):
            used = {path: self.files.read(path)}

            @cache
            def lookup(name: str, asking: str) -> tuple[str, str] | None:
                found = self.resolver.template(name, asking)
                used[found or name] = self.files.read(found or name)
                return (found, self.text(found)) if found else None

            self._documents[path] = used, [parse_markup(path, each) for each in render(path, self.text(path), lookup)]
        used, documents = self._documents[path]
        return documents, list(used)[1:]

    def script(self, path: str, inline: Span | None = None) -> Script:
        text = self.text(path)
        start, text = (inline.start, text[inline.start : inline.end]) if inline else (0, text)
        known = self._scripts.get((path, start))
        if known is None or known[0] != text:
            script = parse_script(path, text, start, lambda specifier: self.resolver.module(specifier, path))
            known = self._scripts[path, start] = text, script
        return known[1]
