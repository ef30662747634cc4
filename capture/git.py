"""Reads old revisions from git's object store. The working tree, the index and the stash are never touched."""

import subprocess
from pathlib import Path

from tiebreak.capture.errors import Failure
from tiebreak.capture.programs import installed
from tiebreak.capture.tree import SOURCE_SUFFIXES, Tree, text_of


def _git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # A repository's own configuration can name programs; these keep git from running them.
    safe = ["-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "-c", "log.showSignature=false"]
    if (git := installed("git")) is None:
        raise Failure("git is not installed")
    try:
        result = subprocess.run([git, *safe, *arguments], cwd=root, input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise Failure(f"git could not be run: {error.strerror}") from error
    if result.returncode:
        raise Failure(f"git {arguments[0]}: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout


def commit_of(root: Path, revision: str) -> str:
    try:
        return _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except Failure as error:
        raise Failure(f"{revision} is not a git revision here ({error})") from error


def head(root: Path) -> str | None:
    try:
        return commit_of(root, "HEAD")
    except Failure:
        return None


def commits_touching(root: Path, path: Path) -> list[str]:
    """The last commit that changed a file, and the one before it."""
    try:
        return _git(root, "log", "-1", "--format=%H %P", "--", str(path)).decode().split()[:2]
    except Failure:
        return []


class GitTree(Tree):
    """A commit. What git ignores, such as node_modules, comes from `present`."""

    def __init__(self, root: Path, commit: str, present: Tree) -> None:
        super().__init__()
        self.root, self.present = root, present
        self.borrowed: set[str] = set()
        self._listed_now = set(present.paths())
        self._blobs: dict[str, str] = {}
        for entry in _git(root, "ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
            about, _, path = entry.decode(errors="replace").partition("\t")
            mode, _, blob = about.split()
            if mode.startswith("100") and "/." not in f"/{path}":
                self._blobs[path] = blob
            else:  # a symbolic link or a submodule
                self._listed_now -= {each for each in self._listed_now if f"{each}/".startswith(f"{path}/")}
        self._fetch([path for path in self.paths() if path.lower().endswith(SOURCE_SUFFIXES)])

    def paths(self) -> list[str]:
        """Leaves out what is still there but excluded, as the working tree's list does."""
        return [path for path in self._blobs if path in self._listed_now or not self.present.exists(path)]

    def _fetch(self, paths: list[str]) -> None:
        output = _git(self.root, "cat-file", "--batch", stdin="".join(f"{self._blobs[p]}\n" for p in paths).encode())
        position = 0
        for path in paths:
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            if not size.isdigit():
                raise Failure(f"git does not hold the contents of {path} at that revision")
            self.texts[path] = text_of(path, output[start : start + int(size)])
            position = start + int(size) + 1

    def _read(self, path: str) -> str | None:
        if path in self._blobs:
            self._fetch([path])
            return self.texts[path]
        if path in self._listed_now or not self.present.exists(path):
            return None
        self.borrowed.add(path)
        return self.present.read(path)
