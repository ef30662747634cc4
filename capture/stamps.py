"""Tells cheaply whether a file has changed. Kept light, since a cached `check` imports little else."""

import os


def stamp(path: "str | os.PathLike[str]") -> int:
    """A number that changes when the file or folder does. Zero if it is not there."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return 0
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))
