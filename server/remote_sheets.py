"""Gives a remote sheet a local copy, so that it takes part in findings and captures."""

import posixpath
import re
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import tomlkit

from tiebreak.capture.errors import Failure
from tiebreak.capture.storage import read_text, write_atomically
from tiebreak.capture.tree import MAX_FILE_BYTES, Tree
from tiebreak.cascade.resolver import is_remote
from tiebreak.server.settings import settings_file

COPIES = "vendor/remote"


def local_copies(tree: Tree, url: str) -> Iterator[str]:
    """Project files that may be this sheet: the package that a CDN's URL names, or a file of the same name."""
    path = urlsplit(url).path
    packaged = "node_modules/" + re.sub(r"(?<=\w)@[^/]+", "", path.removeprefix("/npm").lstrip("/"), count=1)
    yield from [packaged] * tree.exists(packaged)
    name = posixpath.basename(path).replace(".min.", ".")
    yield from [each for each in tree.paths() if posixpath.basename(each).replace(".min.", ".") == name][:3]


def map_sheet(root: Path, url: str, path: str) -> None:
    """Adds the mapping to the project's settings, keeping their comments and layout."""
    if not (root / path).is_file():
        raise Failure(f"{path} is not a file of this project")
    file = settings_file(root)
    document = tomlkit.parse(read_text(file) if file.exists() else "")
    table = document.setdefault("tool", {}).setdefault("tiebreak", {}) if file.stem == "pyproject" else document
    table.setdefault("remote", {})[url] = path
    write_atomically(file, tomlkit.dumps(document).encode())


def download_sheet(root: Path, url: str) -> str:
    """Returns the copy's path."""
    if not is_remote(url):
        raise Failure(f"{url} is not an http or https URL")
    try:
        with urlopen("https:" * url.startswith("//") + url, timeout=30) as response:
            body, kind = response.read(MAX_FILE_BYTES + 1), response.headers.get_content_type()
    except (OSError, HTTPException, ValueError) as error:
        raise Failure(f"{url} could not be downloaded: {error}") from error
    if kind == "text/html" or len(body) > MAX_FILE_BYTES:
        raise Failure(f"{url} did not answer with a stylesheet")
    stem = re.sub(r"[^\w.-]+", "-", url.partition("//")[2]).strip("-.").removesuffix(".css")[:120]
    names = (f"{COPIES}/{stem}{f'-{number}' * (number > 1)}.css" for number in range(1, 1000))
    path = next(name for name in names if not (root / name).exists())
    write_atomically(root / path, body)
    map_sheet(root, url, path)
    return path
