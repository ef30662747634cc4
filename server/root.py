"""Finds a project's root. Kept light, since a cached `check` imports little else."""

import os

SETTINGS_FILES = ("tiebreak.toml", "pyproject.toml")


def _has_settings(folder: str) -> bool:
    try:
        with open(os.path.join(folder, "pyproject.toml"), "rb") as stream:
            if b"[tool.tiebreak" in stream.read():
                return True
    except OSError:
        pass
    return os.path.isfile(os.path.join(folder, "tiebreak.toml"))


def find_root(given: str | None = None) -> str:
    """The nearest folder upward with settings, else the folder given, else the current one."""
    start = os.path.realpath(given or ".")
    folder = start if os.path.isdir(start) else os.path.dirname(start)
    fallback = folder if folder == start or not is_inside(start, os.path.realpath(".")) else os.path.realpath(".")
    while not _has_settings(folder):
        if folder == (folder := os.path.dirname(folder)):
            return fallback
    return folder


def is_inside(path: str, folder: str) -> bool:
    return os.path.normcase(os.path.join(path, "")).startswith(os.path.normcase(os.path.join(folder, "")))


def relative(path: str, root: str) -> str:
    return os.path.relpath(os.path.realpath(path), root).replace(os.sep, "/")
