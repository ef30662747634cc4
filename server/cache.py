"""Disposable results, as JSON in the user's cache folder. Nothing in a project is ever read as a cache."""

import json
import os
from contextlib import suppress
from hashlib import sha256
from typing import Any

from tiebreak.capture.stamps import stamp

CACHE_VARIABLE = "TIEBREAK_CACHE_DIR"
_ANALYSING = ("cascade", "cascade/checks", "capture", "server", "server/lsp", "server/report")
_MAX_ENTRIES = 8  # of one kind, for one project


def _code_stamps() -> list[int]:
    package = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    folders = (os.path.join(package, name) for name in _ANALYSING)
    return sorted(stamp(entry.path) for folder in folders for entry in os.scandir(folder) if entry.name.endswith(".py"))


class Cache:
    def __init__(self, root: str, is_on: bool = True) -> None:
        self.root, self.is_on = root, is_on
        base = os.environ.get(CACHE_VARIABLE)
        if not base:
            from platformdirs import user_cache_dir

            base = user_cache_dir("tiebreak", appauthor=False)
        self.folder = os.path.join(base, sha256(os.fsencode(root)).hexdigest()[:24])

    def _path(self, kind: str, key: str) -> str:
        return os.path.join(self.folder, kind, sha256(key.encode()).hexdigest()[:24])

    def read(self, kind: str, key: str = "") -> Any:
        """None if it is missing or damaged."""
        try:
            with open(self._path(kind, key) if self.is_on else os.devnull, "rb") as stream:
                checksum, _, body = stream.read().partition(b"\n")
        except OSError:
            return None
        return json.loads(body) if checksum.decode("latin-1") == sha256(body).hexdigest() else None

    def write(self, kind: str, key: str, value: object) -> None:
        if self.is_on:
            from msgspec.json import encode

            with suppress(UnicodeError):  # a name that is not Unicode
                body = encode(value)
                self._keep(self._path(kind, key), sha256(body).hexdigest().encode() + b"\n" + body)

    def write_text(self, name: str, text: str) -> str | None:
        """The path of a file for the editor to show, if one could be written."""
        path = os.path.join(self.folder, "shown", name)
        return path if self.is_on and self._keep(path, text.encode(errors="replace")) else None

    def _keep(self, path: str, data: bytes) -> bool:
        from pathlib import Path

        from tiebreak.capture.errors import Failure
        from tiebreak.capture.storage import write_atomically

        with suppress(OSError, Failure):  # a cache that cannot be written only costs time
            os.makedirs(self.folder, mode=0o700, exist_ok=True)
            write_atomically(Path(path), data)
            for old in sorted(Path(path).parent.iterdir(), key=os.path.getmtime)[:-_MAX_ENTRIES]:
                old.unlink()
            return True
        return False

    def read_if_fresh(self, kind: str, key: str = "") -> Any:
        """A value that `write_with_stamps` stored, if neither those files nor Tiebreak have changed since."""
        entry = self.read(kind, key)
        if entry is None or entry["code"] != _code_stamps():
            return None
        is_fresh = all(stamp(os.path.join(self.root, path)) == known for path, known in entry["stamps"].items())
        return entry["value"] if is_fresh else None

    def write_with_stamps(self, kind: str, stamps: dict[str, int], value: object, key: str = "") -> None:
        self.write(kind, key, {"code": _code_stamps(), "stamps": stamps, "value": value})
