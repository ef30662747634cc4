"""A project's files at one moment: on disk, or frozen in memory."""

import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tinycss2.bytes import decode_stylesheet_bytes
from turbohtml.detect import detect

from tiebreak.capture.stamps import stamp
from tiebreak.capture.storage import decode
from tiebreak.cascade.resolver import PAGE_SUFFIXES, SCRIPT_SUFFIXES

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SOURCE_SUFFIXES = (".css", *PAGE_SUFFIXES, *SCRIPT_SUFFIXES)
MAX_FILE_BYTES = 64 << 20
_NEVER_LISTED = {"node_modules", "__pycache__", "site-packages"}


def text_of(path: str, data: bytes) -> str:
    if path.lower().endswith(".css"):
        return str(decode_stylesheet_bytes(data)[0])
    if path.lower().endswith(PAGE_SUFFIXES):
        return data.decode(detect(data).codec or "utf-8", "replace").removeprefix("\ufeff")
    return decode(data)


def patterns(lines: Iterable[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to import, and many projects never need it

    return GitIgnoreSpec.from_lines(lines, backend="simple")


def _is_elsewhere(path: str) -> bool:
    """Whether it names a drive or a share. Merely looking for a file on a share sends it the user's credentials."""
    return bool(os.path.splitdrive(path)[0])


class Tree:
    """Holds the texts that it was given, or has read: a file never changes under its reader."""

    def __init__(self, texts: Mapping[str, str | None] | None = None, behind: "Tree | None" = None) -> None:
        self.texts: dict[str, str | None] = dict(texts or {})
        self.behind = behind

    def paths(self) -> list[str]:
        return self.behind.paths() if self.behind else [path for path, text in self.texts.items() if text is not None]

    def exists(self, path: str) -> bool:
        return self.texts[path] is not None if path in self.texts else self._exists(path)

    def read(self, path: str) -> str | None:
        if path not in self.texts:
            self.texts[path] = self._read(path)
        return self.texts[path]

    def _exists(self, path: str) -> bool:
        return self.read(path) is not None

    def _read(self, path: str) -> str | None:
        return self.behind.read(path) if self.behind else None

    def frozen(self) -> "Tree":
        """Every source file, and whatever else has been read so far."""
        for path in self.paths():
            if path.lower().endswith(SOURCE_SUFFIXES):
                self.read(path)
        return Tree(self.texts)


class DiskTree(Tree):
    """Gives out no dotfile, and nothing that lies outside the root."""

    def __init__(self, root: Path, exclude: Sequence[str] = (), listing: list[str] | None = None) -> None:
        super().__init__()
        self.root = Path(os.path.realpath(root))
        self.exclude = exclude
        self.listing = listing
        self.folders: list[str] = []  # those that the listing went through, each ending in a slash
        self.stamps: dict[str, int] = {}  # of all that was looked at, taken before it was read
        self.unreadable: dict[str, str] = {}
        self._known: dict[str, bool] = {}

    def forget(self, paths: Iterable[str] | None = None) -> None:
        """Reads these files again when next asked. With None, lists the folders again too."""
        if paths is None:
            self.listing, self._known = None, {}
        for path in list(self.texts if paths is None else paths):
            self.texts.pop(path, None)
            self.unreadable.pop(path, None)

    def outdated(self, paths: Iterable[str] | None = None) -> list[str]:
        """Those that have changed on disk since they were read. By default, of all that were."""
        read = list(self.texts) if paths is None else sorted(self.texts.keys() & paths)
        return [path for path in read if stamp(self.root / path) != self.stamps.get(path)]

    def paths(self) -> list[str]:
        if self.listing is None:
            self.listing, self.folders = [], []
            self._walk("", [("", patterns(self.exclude))] if self.exclude else [], self.listing)
        return self.listing

    def _walk(self, folder: str, ignores: "list[tuple[str, GitIgnoreSpec]]", found: list[str]) -> None:
        self.stamps[folder] = stamp(self.root / folder)
        self.folders.append(folder)
        try:
            entries = {entry.name: entry for entry in os.scandir(self.root / folder)}
            if ".gitignore" in entries:
                self.stamps[folder + ".gitignore"] = stamp(entries[".gitignore"].path)
                ignores = [*ignores, (folder, patterns(decode(Path(entries[".gitignore"]).read_bytes()).splitlines()))]
        except OSError as error:
            self.unreadable[folder.rstrip("/")] = str(error.strerror)
            return
        for name in sorted(entries) if not folder or "pyvenv.cfg" not in entries else ():
            is_folder = entries[name].is_dir(follow_symlinks=False)
            path = folder + name + "/" * is_folder
            verdicts = (spec.check_file(path.removeprefix(base)).include for base, spec in reversed(ignores))
            if name.startswith(".") or name in _NEVER_LISTED or next((v for v in verdicts if v is not None), False):
                continue
            if is_folder:
                self._walk(path, ignores, found)
            else:
                found.append(path)

    def _exists(self, path: str) -> bool:
        if path not in self._known:
            if _is_elsewhere(path):
                return False
            self.stamps.setdefault(path, stamp(self.root / path))
            self._known[path] = self.stamps[path] != 0 and self._is_allowed(path) and (self.root / path).is_file()
        return self._known[path]

    def _is_allowed(self, path: str) -> bool:
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            return False
        names = [*path.split("/"), *real.relative_to(self.root).parts]
        return all(not name.startswith(".") or name == ".pnpm" for name in names)

    def decoded(self, path: str, data: bytes) -> str:
        return text_of(path, data)

    def _read(self, path: str) -> str | None:
        if _is_elsewhere(path):
            return None
        self.stamps[path] = stamp(self.root / path)
        self._known.pop(path, None)
        if not self._exists(posixpath.normpath(path)):
            return None
        try:
            if (self.root / path).stat().st_size > MAX_FILE_BYTES:
                raise OSError(0, f"it is larger than {MAX_FILE_BYTES >> 20} MB")
            return self.decoded(path, (self.root / path).read_bytes())
        except OSError as error:
            self.unreadable[path] = str(error.strerror)
            return None
