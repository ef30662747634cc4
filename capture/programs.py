"""Finds installed programs."""

import os
import shutil


def installed(name: str) -> str | None:
    """A program on the PATH. Windows would look in the current folder first, which may be a stranger's project."""
    if os.path.dirname(name):
        return shutil.which(name)
    file = name + ".exe" * (os.name == "nt" and not name.lower().endswith(".exe"))
    places = (os.path.join(folder, file) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next(filter(None, map(shutil.which, places)), None)
