"""Finds the project file that a URL, a template name or an import specifier means."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Protocol
from urllib.parse import unquote

from msgspec import DecodeError, Struct, json

from tiebreak.cascade.templates import STATIC, UNKNOWN

SCRIPT_SUFFIXES = (".js", ".jsx", ".ts", ".tsx", ".mjs", ".cjs", ".mts", ".vue", ".svelte")
PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".jinja", ".jinja2", ".j2", ".djhtml", ".njk", ".twig", ".php", ".erb")
_SERVED_FOLDERS = ("", "public", "static")


class Files(Protocol):
    """A project's files as they are at one moment. Paths are relative to its root, with forward slashes."""

    def paths(self) -> Iterable[str]:
        """The files that are not ignored. Ignored ones can still be read."""

    def exists(self, path: str) -> bool: ...

    def read(self, path: str) -> str | None: ...


class _Package(Struct):
    style: object = None
    main: object = None
    exports: object = None


def is_remote(url: str) -> bool:
    return re.match(r"(https?:)?//", url, re.I) is not None


def folders_above(file: str) -> Iterator[str]:
    while file:
        file = posixpath.dirname(file)
        yield file


class Resolver:
    """Holds only until files come or go."""

    def __init__(self, files: Files, remote: Mapping[str, str]) -> None:
        self.files, self.remote = files, remote
        self._urls: dict[tuple[str, str, str], str | None] = {}  # every edit to a page links all pages again

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in self.files.paths():
            by_name[posixpath.basename(path)].append(path)
        return by_name

    @cached_property
    def _by_folded_path(self) -> dict[str, str]:
        return {path.casefold(): path for path in self.files.paths()}

    def _first(self, candidates: Iterable[str]) -> str | None:
        paths = (posixpath.normpath(candidate) for candidate in candidates)
        found = (path for path in paths if not path.startswith(("../", "/")) and self.files.exists(path))
        return next(map(self._as_listed, found), None)

    def _as_listed(self, path: str) -> str:
        """Where the file system ignores letter case, a link may spell a file's name otherwise than its folder does."""
        listed = self._by_folded_path.get(path.casefold(), path)
        return listed if listed != path and self.files.exists(listed.swapcase()) else path

    def _ending_in(self, tail: str, file: str, folder: str = "") -> str | None:
        """The nearest file whose path ends so, best of all in a folder of this name. None if two are as near."""
        tail = posixpath.normpath(tail).lstrip("/")

        def nearness(path: str) -> tuple[bool, int]:
            return f"/{path}".endswith(f"/{folder}/{tail}"), len(posixpath.commonpath([path, file]))

        paths = (path for path in self._by_name.get(posixpath.basename(tail), ()) if path != file)
        found = sorted((path for path in paths if f"/{path}".endswith(f"/{tail}")), key=nearness, reverse=True)
        return found[0] if found and (len(found) == 1 or nearness(found[0]) != nearness(found[1])) else None

    def url(self, url: str, file: str, base: str = "") -> str | None:
        if (key := (url, file, base)) not in self._urls:
            self._urls[key] = self._url(*key)
        return self._urls[key]

    def _url(self, url: str, file: str, base: str) -> str | None:
        if is_remote(url):
            return self._first([self.remote[url]]) if url in self.remote else None
        path = unquote(re.split(r"[?#]", url, maxsplit=1)[0]).replace("\\", "/")
        if path.startswith((STATIC, UNKNOWN)):
            tail = path.removeprefix(STATIC).lstrip(UNKNOWN + "/")
            return self._ending_in(tail, file, "static") or self._from_served_root(tail, file)
        if base and not path.startswith("/"):
            return self.url(posixpath.join(posixpath.dirname(base), url), file)
        if not path.startswith("/"):
            return self._first([posixpath.join(posixpath.dirname(file), path)])
        tail = path.lstrip("/")
        return self._from_served_root(tail, file) or self._ending_in(tail, file)

    def _from_served_root(self, tail: str, file: str) -> str | None:
        return self._first(posixpath.join(up, served, tail) for served in _SERVED_FOLDERS for up in folders_above(file))

    def template(self, name: str, file: str) -> str | None:
        name = name.lstrip("/")
        beside = self._first([posixpath.join(posixpath.dirname(file), name)])
        found = beside if name.startswith(".") or file.endswith(".php") else self._ending_in(name, file, "templates")
        return found or (beside if beside != file else None)

    def module(self, specifier: str, file: str) -> str | None:
        """As bundlers resolve it. `@/` and `~/` are taken to mean the nearest `src`."""
        path = specifier.partition("?")[0]
        if path.startswith("."):
            stems = [posixpath.join(posixpath.dirname(file), path)]
        elif path.startswith(("@/", "~/")):
            stems = [posixpath.join(up, "src", path[2:]) for up in folders_above(file)]
        elif path.startswith("/"):
            return self.url(path, file)
        else:
            return self._in_package(path.removeprefix("~"), file)
        endings = ("", *SCRIPT_SUFFIXES, *(f"/index{suffix}" for suffix in SCRIPT_SUFFIXES))
        written = [stem + ending for stem in stems for ending in endings]
        return self._first([*written, *(re.sub(r"\.js$", suffix, stems[0]) for suffix in (".ts", ".tsx"))])

    def _in_package(self, path: str, file: str) -> str | None:
        pieces = path.split("/")
        name = "/".join(pieces[: 1 + path.startswith("@")])
        inside = "." + path[len(name) :]
        for up in folders_above(file):
            folder = posixpath.join(up, "node_modules", name)
            try:
                package = json.decode(self.files.read(f"{folder}/package.json") or "{}", type=_Package)
            except DecodeError:
                package = _Package()
            target = package.exports.get(inside) if isinstance(package.exports, dict) else None
            while isinstance(target, dict):
                target = target.get("style") or target.get("import") or target.get("default")
            entries = [target, *((package.style, package.main) if inside == "." and name.endswith("css") else ())]
            entries += [package.main] if inside == "." else [inside, inside + ".css"]
            sheets = (entry for entry in entries if isinstance(entry, str) and entry.endswith(".css"))
            if found := self._first(posixpath.join(folder, entry) for entry in sheets):
                return found
        return None
