"""Keeps relative URLs pointing at the same files when their text goes to another folder."""

import posixpath
import re
from urllib.parse import quote

from tiebreak.cascade.scanner import COMMENT, STRING

_TOKEN = re.compile(
    rf"""{COMMENT}|(?P<string>{STRING})|\\.|(?<![\w-])url\(\s*+(?P<bare>(?:[^\s"')\\]|\\.)++)\s*+\)"""
    rf"|(?P<opening>[\w-]*+\()|(?P<keyword>@import\b)|(?P<closing>[);])",
    re.I | re.S,
)
_TAKING_ADDRESSES = {"url(", "src(", "image(", "image-set(", "-webkit-image-set("}
_NOT_RELATIVE = re.compile(r"[a-z][a-z\d+.-]*:|[/#\\]|\Z", re.I)


def relative_urls(text: str) -> list[tuple[int, int]]:
    """Where each is written, without its quotes."""
    found, functions, is_import = [], [""], False
    for token in _TOKEN.finditer(text):
        if token["opening"]:
            functions.append(token["opening"].lower())
        elif token["closing"]:
            functions = [""] if token["closing"] == ";" else functions[:-1] or [""]
        elif token["bare"]:
            found.append(token.span("bare"))
        elif token["string"] and (is_import or functions[-1] in _TAKING_ADDRESSES):
            found.append((token.start() + 1, token.end() - 1))
        is_import = bool(token["keyword"]) or (is_import and token[0].startswith("/*"))
    return [(start, end) for start, end in found if not _NOT_RELATIVE.match(text[start:end].strip())]


def rebased(text: str, old_file: str, new_file: str) -> str:
    old, new = (posixpath.dirname(file) for file in (old_file, new_file))
    way_back = quote(posixpath.relpath(f"/{old}", f"/{new}"))
    for start, end in reversed(relative_urls(text)) if old != new else ():
        path, rest = re.split(r"(?=[?#]|\Z)", text[start:end].strip(), maxsplit=1)
        text = text[:start] + _shortest(f"{way_back}/{path}", new) + rest + text[end:]
    return text


def _shortest(path: str, folder: str) -> str:
    """Drops steps that leave a folder only to enter it again."""
    target = posixpath.normpath(posixpath.join(quote(folder), path))
    if target.startswith("../"):
        return posixpath.normpath(path)
    return posixpath.relpath(f"/{target}", f"/{quote(folder)}")
