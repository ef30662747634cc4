"""Reads and writes the files that users keep."""

import glob
import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import webencodings

from tiebreak.capture.errors import Failure
from tiebreak.cascade.text import Lines, conflict_marker

_T = TypeVar("_T")
_DRAFT, _DRAFT_SECONDS = ".tiebreak-draft", 60


def decode(data: bytes) -> str:
    return str(webencodings.decode(data, webencodings.UTF8)[0])


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}") from error


def read_json(path: Path, shape: type[_T]) -> _T:
    text = read_text(path)
    refuse_conflict(path, text)
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.ValidationError as error:
        raise Failure(f"{path}: {error}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise Failure(f"{path}:{error_line(text, error)}: {error}") from error


def refuse_conflict(path: Path | str, text: str) -> None:
    if marker := conflict_marker(text):
        raise Failure(f"{path}:{Lines(text).number(marker[0])}: a merge conflict is not resolved")


def error_line(text: str, error: Exception) -> int:
    """The line that a JSON decoding error points at, or the last if it names no place."""
    byte = re.search(r"\(byte (\d+)\)", str(error))
    return text.encode(errors="replace").count(b"\n", 0, int(byte[1]) if byte else None) + 1


def refuse_newer(path: Path, version: int, supported: int) -> None:
    if version > supported:
        raise Failure(f"{path} has format version {version}, which needs a newer Tiebreak")


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, whole, even if this process is killed."""
    write_together({path: data})


def write_together(contents: Mapping[Path, bytes | None]) -> None:
    """Writes every file, or deletes it for None; if one fails, none is changed."""
    targets = {path if data is None else Path(os.path.realpath(path)): data for path, data in contents.items()}
    drafts: dict[Path, Path] = {}
    undo: dict[Path, Path | None] = {}
    spares: list[Path] = []
    try:
        for path, data in targets.items():
            if data is not None:
                drafts[path] = _draft(path, data, spares)
            if len(targets) > 1:
                undo[path] = _draft(path, path.read_bytes(), spares) if path.exists() else None
        try:
            for path in targets:
                _put(drafts.get(path), path)
        except BaseException:
            for touched, old in undo.items():
                with suppress(OSError):
                    _put(old, touched)
            raise
    except OSError as error:
        raise Failure(f"{path} cannot be written: {error.strerror}") from error
    finally:
        for spare in spares:
            spare.unlink(missing_ok=True)


def _put(draft: Path | None, path: Path) -> None:
    if draft:
        draft.replace(path)
    else:
        path.unlink()


def _draft(path: Path, data: bytes, spares: list[Path]) -> Path:
    """A file beside this one, ready to take its place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in path.parent.glob(f".{glob.escape(path.name)}.*{_DRAFT}"):  # by a process that was killed
        with suppress(OSError):
            if abandoned.stat().st_mtime < time.time() - _DRAFT_SECONDS:
                abandoned.unlink()
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}{_DRAFT}")
    with draft.open("xb") as stream:
        spares.append(draft)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    if path.exists():
        draft.chmod(path.stat().st_mode)
    return draft


def json_text(value: Any, sort: bool = False) -> str:
    return json.dumps(value, indent=1, sort_keys=sort, ensure_ascii=sort) + "\n"


def write_json(path: Path, value: Any, sort: bool = False) -> None:
    write_atomically(path, json_text(value, sort).encode())
