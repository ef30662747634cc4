"""inventory.json: what a snapshot measures."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from tiebreak.capture.errors import Failure
from tiebreak.capture.storage import read_json, refuse_newer
from tiebreak.cascade.logic import Value
from tiebreak.cascade.scanner import comma_separated

FORMAT_VERSION = 1
Pixels = Annotated[int, Meta(ge=1, le=16_384)]


class Setting(Struct, frozen=True, omit_defaults=True):
    """Classes and attributes to add to the first element that matches `selector`."""

    selector: str
    classes: tuple[str, ...] = ()
    attributes: dict[str, str] = field(default_factory=dict)


class Variant(Struct, frozen=True, rename="camel", omit_defaults=True):
    name: str
    width: Pixels
    height: Pixels
    touch: bool = False
    color_scheme: Literal["light", "dark", "no-preference"] = "dark"
    theme: str | None = None
    density: str | None = None
    set: tuple[Setting, ...] | None = None

    @property
    def root_class(self) -> str | None:
        """What replaces the class of <html>. None for a variant that only adds, with `set`."""
        if self.set is not None and self.theme is None and self.density is None:
            return None
        density = [] if self.density in (None, "comfortable") else [f"density-{self.density}"]
        return " ".join(["light"] * (self.theme == "light") + density)

    @property
    def screen(self) -> tuple[int, int, bool, str]:
        return self.width, self.height, self.touch, self.color_scheme

    @property
    def media(self) -> dict[str, Value]:
        """What media queries see."""
        return {
            "medium": "screen",
            "width": self.width,
            "height": self.height,
            "orientation": "portrait" if self.height >= self.width else "landscape",
            "resolution": 1,
            "prefers-color-scheme": "dark" if self.color_scheme == "dark" else "light",
            "prefers-reduced-motion": "no-preference",
            "forced-colors": "none",
            **({"hover": "none", "any-hover": "none", "pointer": "coarse"} if self.touch else {}),
        }


class Entry(Struct, frozen=True, rename="camel", omit_defaults=True):
    key: str
    selector: str
    pseudo: str | None = None
    unhide: bool = False
    custom: bool = False
    line_relative_properties: tuple[str, ...] = ()
    set: tuple[Setting, ...] = ()


class Page(Struct, frozen=True, rename="camel", omit_defaults=True):
    name: str
    url: str = ""
    stylesheets_from: str | None = None
    cascade_of: str | None = None
    elements: tuple[Entry, ...] = ()
    bench: tuple[str, ...] = ()
    bench_selectors: tuple[str, ...] = ()

    @property
    def branches(self) -> list[str]:
        """`bench_selectors`, with lists taken apart."""
        texts = (each[start:end] for each in self.bench_selectors for start, end in comma_separated(each))
        return list(dict.fromkeys(texts))

    @property
    def keys(self) -> list[str]:
        return [*(entry.key for entry in self.elements), *self.bench, *self.branches]


class Inventory(Struct, frozen=True, rename="camel", omit_defaults=True):
    properties: tuple[str, ...]
    variants: Annotated[tuple[Variant, ...], Meta(min_length=1)]
    pages: tuple[Page, ...]
    computed_properties: tuple[str, ...] = ()
    version: int = FORMAT_VERSION


def read_inventory(path: Path) -> Inventory:
    if not path.exists():
        raise Failure(f"There is no inventory at {path}. `tiebreak init` writes one.")
    inventory = read_json(path, Inventory)
    refuse_newer(path, inventory.version, FORMAT_VERSION)
    for kind, names in (("page", [p.name for p in inventory.pages]), ("variant", [v.name for v in inventory.variants])):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise Failure(f"{path}: more than one {kind} is named {repeated[0]!r}")
    if lost := [page.name for page in inventory.pages if not page.url and not page.cascade_of]:
        raise Failure(f"{path}: the page {lost[0]!r} needs a `url` or a `cascadeOf`")
    return inventory
