"""Reads and writes the files that users keep."""

import json
import os
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import webencodings

from tiebreak.capture.errors import Failure

_T = TypeVar("_T")


def decode(data: bytes) -> str:
    return str(webencodings.decode(data, webencodings.UTF8)[0])


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}") from error


def read_json(path: Path, shape: type[_T]) -> _T:
    text = read_text(path)
    if marker := re.search(r"^(<{7}|>{7}) ", text, re.M):
        raise Failure(f"{path}:{text.count(chr(10), 0, marker.start()) + 1}: a merge conflict is not resolved")
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.ValidationError as error:
        raise Failure(f"{path}: {error}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise Failure(f"{path}:{error_line(text, error)}: {error}") from error


def error_line(text: str, error: Exception) -> int:
    """The line that a JSON decoding error points at, or the last if it names no place."""
    byte = re.search(r"\(byte (\d+)\)", str(error))
    return text.encode(errors="replace").count(b"\n", 0, int(byte[1]) if byte else None) + 1


def refuse_newer(path: Path, version: int, supported: int) -> None:
    if version > supported:
        raise Failure(f"{path} has format version {version}, which needs a newer Tiebreak")


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, whole, even if this process is killed."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as error:
        raise Failure(f"{path} cannot be written: {error.strerror}") from error
    finally:
        if draft.exists():
            draft.unlink()


def write_json(path: Path, value: Any, sort: bool = False) -> None:
    write_atomically(path, (json.dumps(value, indent=1, sort_keys=sort, ensure_ascii=sort) + "\n").encode())
