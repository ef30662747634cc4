"""A folder's open documents, and the conversion between its spans and the client's URIs and ranges."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lsprotocol import types
from pygls import uris

from tiebreak.cascade.text import Lines, Span
from tiebreak.server.lsp.client import Client
from tiebreak.server.root import is_inside, relative

TextOf = Callable[[str], str]


def _spelled_like(uri: str, root: str) -> str:
    """The root's URI as the client would write it: through its symbolic links, and with its spelling of a drive."""
    uri = uri.rstrip("/")
    while uri.count("/") > 2:
        if os.path.realpath(uris.to_fs_path(f"{uri}/") or "") == root:
            return uri
        uri = uri.rpartition("/")[0]
    return Path(root).as_uri().removesuffix("/")


class Documents:
    def __init__(self, client: Client, root: str, opened_as: str) -> None:
        """`opened_as` is the client's URI of a folder in the project."""
        self.client, self.root = client, root
        self._base = _spelled_like(opened_as, root)
        self.texts: dict[str, str] = {}
        self._uris: dict[str, str] = {}

    def path_of(self, uri: str) -> str | None:
        path = uris.to_fs_path(uri) if uri.startswith("file:") else None
        return relative(path, self.root) if path and is_inside(os.path.realpath(path), self.root) else None

    def uri_of(self, path: str) -> str:
        if path not in self._uris:
            self._uris[path] = f"{self._base}/{quote(os.fsencode(path))}"
        return self._uris[path]

    def open(self, path: str, uri: str, text: str) -> None:
        self.texts[path], self._uris[path] = text, uri

    def change(self, path: str, change: types.TextDocumentContentChangeEvent) -> None:
        text, start, end = self.texts[path], 0, len(self.texts[path])
        if isinstance(change, types.TextDocumentContentChangePartial):
            start, end = (self.offset(path, text, at) for at in (change.range.start, change.range.end))
        self.texts[path] = text[:start] + change.text + text[end:]

    def lines(self, path: str, text: str) -> Lines:
        return self.client.lines(self.uri_of(path), text)

    def offset(self, path: str, text: str, position: types.Position) -> int:
        return self.lines(path, text).offset(position.line, position.character)

    def range(self, span: Span, text_of: TextOf) -> dict[str, Any]:
        lines = self.lines(span.file, text_of(span.file))
        (line, column), (end_line, end_column) = lines.position(span.start), lines.position(span.end)
        return {"start": {"line": line, "character": column}, "end": {"line": end_line, "character": end_column}}

    def location(self, span: Span, text_of: TextOf) -> dict[str, Any]:
        return {"uri": self.uri_of(span.file), "range": self.range(span, text_of)}
