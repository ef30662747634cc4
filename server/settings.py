"""tiebreak.toml, or [tool.tiebreak] in pyproject.toml. Nothing here can name a program to run."""

import os
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from tiebreak.capture.errors import Failure
from tiebreak.capture.shifts.model import Reason
from tiebreak.capture.storage import read_text, refuse_conflict
from tiebreak.capture.tree import patterns
from tiebreak.cascade.linker import Options
from tiebreak.server.root import is_inside

VENDOR_FOLDERS = frozenset("node_modules bower_components vendor vendors third_party third-party".split())
Code = Literal[
    "redeclared-selector", "order-sensitive", "dead-declaration", "style-drift", "layout-shift",
    "unresolved-link", "remote-sheet", "unmeasured-edit", "broken-file",
]  # fmt: skip
Level = Literal["error", "warning", "information", "hint", "off"]
Patterns = tuple[str, ...]


class ShiftSettings(Struct, frozen=True, forbid_unknown_fields=True):
    reports: Annotated[Patterns, Meta(description="More reports to read, as globs from the root.")] = ()
    reasons: Annotated[dict[str, Reason], Meta(description="The reason for blocks that match a pattern.")] = field(
        default_factory=dict
    )
    budget: Annotated[float | None, Meta(description="Fail above this score, instead of on any shift.")] = None


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    pages: Annotated[Patterns | None, Meta(description="Which files are pages, as gitignore patterns.")] = None
    sheets: Annotated[Patterns, Meta(description="A cascade that no page shows, in load order.")] = ()
    exclude: Annotated[Patterns, Meta(description="Files to skip, as gitignore patterns.")] = ()
    vendor: Annotated[Patterns | None, Meta(description="Files that compete but get no findings.")] = None
    remote: Annotated[dict[str, str], Meta(description="Local copies of remote sheets, by URL.")] = field(
        default_factory=dict
    )
    severity: dict[Code, Level] = field(default_factory=dict)
    inventory: str = "tests/css_snapshot/inventory.json"
    baseline: str = "tests/css_snapshot/baseline.json"
    accepted: str = "tiebreak-accepted.json"
    origin: Annotated[str | None, Meta(description="A server on this machine that renders the pages.")] = None
    shifts: ShiftSettings = ShiftSettings()

    def options(self) -> Options:
        is_vendor = _is_in_vendor_folder if self.vendor is None else _matcher(self.vendor)
        is_page = (lambda path: True) if self.pages is None else _matcher(self.pages)
        return Options(cache(lambda path: not is_vendor(path)), is_page, self.sheets, self.remote)


def _is_in_vendor_folder(path: str) -> bool:
    return not VENDOR_FOLDERS.isdisjoint(path.lower().split("/")[:-1]) or path.endswith(".min.js")


def _matcher(lines: Patterns) -> Callable[[str], bool]:
    return patterns(lines).match_file


def settings_file(root: Path) -> Path:
    """The file that holds the settings, or would."""
    own, shared = root / "tiebreak.toml", root / "pyproject.toml"
    return shared if not own.exists() and shared.is_file() and "[tool.tiebreak" in read_text(shared) else own


def read_settings(root: Path) -> Settings:
    path = settings_file(root)
    refuse_conflict(path, text := read_text(path) if path.exists() else "")
    try:
        table = tomllib.loads(text)
        settings = msgspec.convert(
            table.get("tool", {}).get("tiebreak", {}) if path.stem == "pyproject" else table, Settings
        )
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise Failure(f"{path}: {error}") from error
    for name in (settings.inventory, settings.baseline, settings.accepted):
        if (
            not is_inside(os.path.realpath(root / name), str(root))
            or not name.endswith(".json")
            or "/." in f"/{name}".replace("/./", "/")
        ):
            raise Failure(f"{path}: {name} must be a .json file inside the project, and not in a dot folder")
    if missing := [name for name in (*settings.sheets, *settings.remote.values()) if not (root / name).is_file()]:
        raise Failure(f"{path}: {missing[0]} is not a file of this project")
    return settings
