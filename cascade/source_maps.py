"""Finds the Sass, Less or PostCSS line that a piece of built CSS came from."""

import posixpath
import re
from base64 import b64decode
from functools import lru_cache
from urllib.parse import unquote

from msgspec import DecodeError, Struct, json

from tiebreak.cascade.sheet import Sheet
from tiebreak.cascade.sources import Sources
from tiebreak.cascade.text import Lines, Span

REFERENCE = re.compile(r"/\*[#@]\s*sourceMappingURL=(\S+?)\s*\*/\s*\Z")
_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_CONSTRUCT = re.compile(r"(?:[#@]\{[^}\n]*\}|[^;{}\r\n])*")
_COMMENT_TAIL = re.compile(r"(?:(?!/\*)[^\n]){0,200}?\*/")
_FIRST_WORD = re.compile(r"[\w-]*")


class _Map(Struct, rename="camel"):
    sources: list[str | None]
    mappings: str
    source_root: str | None = None


@lru_cache(maxsize=65536)
def _segment(text: str) -> tuple[int, ...]:
    """Base64 VLQ."""
    numbers, value, shift = [], 0, 0
    for digit in map(_DIGITS.index, text):
        value, shift = value | (digit & 31) << shift, shift + 5
        if not digit & 32:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return tuple(numbers)


class SourceMap:
    def __init__(self, sheet: Sheet, sources: Sources, data: _Map, file: str) -> None:
        self.sheet, self.sources = sheet, sources
        self.built = Lines(sheet.text, "utf-16")
        self.files = [
            self._find((name or "").replace("\\", "/"), data.source_root or "", file) for name in data.sources
        ]
        self.origins: dict[tuple[int, int], tuple[int, int, int]] = {}
        source = line = column = 0
        for built_line, segments in enumerate(data.mappings.split(";")):
            built_column = self._uncounted(built_line) if segments.startswith("A") else 0
            for numbers in map(_segment, segments.split(",") if segments else ()):
                built_column += numbers[0]
                if len(numbers) >= 4:
                    source, line, column = source + numbers[1], line + numbers[2], column + numbers[3]
                    self.origins[built_line, built_column] = source, line, column

    def _uncounted(self, line: int) -> int:
        """clean-css counts columns from the end of a comment that began on an earlier line, such as a licence."""
        tail = _COMMENT_TAIL.match(self.sheet.text, self.built.offset(line, 0))
        return self.built.position(tail.end())[1] if tail else 0

    def _find(self, name: str, root: str, file: str) -> str:
        resolver = self.sources.resolver
        rooted = re.sub(r"\A(webpack://[^/]*/(\./)?|file://)", "/", name)
        found = resolver.url(posixpath.join(root, rooted), file) or resolver.url("/" + rooted.lstrip("./"), file)
        return found or posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(name)))

    def source_file(self, span: Span) -> str:
        """Even if that file is not here, its path tells whether it is a vendor's."""
        source = self.origins.get(self.built.position(span.start), (-1,))[0]
        return self.files[source] if 0 <= source < len(self.files) else span.file

    def original(self, span: Span) -> Span:
        """The span itself if its source is missing, or no longer says what the map claims."""
        file = self.source_file(span)
        lines = self.sources.lines(file)
        if file == span.file or not lines.text:
            return span
        _, line, column = self.origins[self.built.position(span.start)]
        start = lines.offset(max(0, line), max(0, column))
        construct = _CONSTRUCT.match(lines.text, start)
        written = construct[0].rstrip(" \t,") if construct else ""
        built = self.sheet.text[span.start : span.end]
        is_selector = self.sheet.text[span.end : span.end + 80].lstrip().startswith("{")
        word = _FIRST_WORD.match(written)
        agrees = is_selector or (word and word[0] in built.partition(":")[0])
        return Span(file, start, start + len(written)) if written and agrees else span


def source_map(sheet: Sheet, sources: Sources) -> SourceMap | None:
    """None for a sheet that names no map, or whose map is missing or broken: findings then stay on the sheet."""
    reference = REFERENCE.search(sheet.ending) if sheet.key == sheet.file else None
    if reference is None:
        return None
    try:
        if reference[1].startswith("data:"):
            header, _, body = reference[1].partition(",")
            text = b64decode(body) if header.endswith("base64") else unquote(body)
            return SourceMap(sheet, sources, json.decode(text, type=_Map), sheet.file)
        file = sources.resolver.url(reference[1], sheet.file)
        return SourceMap(sheet, sources, json.decode(sources.text(file), type=_Map), file) if file else None
    except (DecodeError, ValueError, IndexError):
        return None
