"""Decides which variants of which targets must be measured, on a first capture or after an edit."""

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache

from msgspec import Struct

from tiebreak.capture.dependence import LAYOUT, Dependence, Effect, channels, needs
from tiebreak.capture.inventory import Variant
from tiebreak.capture.regions import Regions
from tiebreak.capture.site import Scene
from tiebreak.capture.steady import ALL_FAMILIES
from tiebreak.capture.suspects import sheet_suspects
from tiebreak.capture.tab import Found, Shortcuts, Survey
from tiebreak.capture.targets import Batch, Reading, Target
from tiebreak.cascade.edits import Written
from tiebreak.cascade.sheet import Rule

# getComputedStyle gives these as laid out.
GEOMETRY = re.compile(
    r"width|height|(inline|block)-size|top|right|bottom|left|inset.*|(-webkit-)?(transform|perspective-origin).*"
    r"|grid|grid-template.*|translate|-webkit-logical-.*"
)
# An author's background or border changes how the browser draws these, and so their shape.
_CONTROLS = frozenset("input select textarea button progress meter".split())
_SELF_STYLED = _CONTROLS | {"svg", "math"}  # their attributes can hold relative lengths
_AUTO_MARGINS = frozenset("hr dialog table marquee [popover [align".split())


class Plan(Struct, frozen=True):
    """For each variant, the variant to take each channel from. None keeps the channel as it was."""

    shape_from: tuple[int, ...] | None
    color_from: tuple[int, ...] | None

    @property
    def measured(self) -> set[int]:
        return {*(self.shape_from or ()), *(self.color_from or ())}


@lru_cache(maxsize=4096)
def _cover(shapes: tuple[Hashable, ...] | None, colors: tuple[Hashable, ...] | None) -> Plan:
    """Few variants that between them show every class of shape and every class of colour."""
    wanted = [classes for classes in (shapes, colors) if classes]
    shown: list[dict[Hashable, int]] = [{} for _ in wanted]
    for enough in (all, any):
        for variant in range(len(wanted[0])):
            if enough(classes[variant] not in seen for classes, seen in zip(wanted, shown, strict=True)):
                for classes, seen in zip(wanted, shown, strict=True):
                    seen.setdefault(classes[variant], variant)
    sources = [tuple(seen[each] for each in classes) for classes, seen in zip(wanted, shown, strict=True)]
    return Plan(sources[0] if shapes else None, sources[-1] if colors else None)


class _Traits(Struct, frozen=True):
    """What a reading holds."""

    shapes: bool
    colors: bool
    mixed: bool  # both in one property
    tokens: bool
    spacing: bool
    geometry: bool


@lru_cache(maxsize=1024)
def _traits(reading: Reading) -> _Traits:
    names = reading.resolved + reading.computed
    kinds = [channels(name) for name in names]
    return _Traits(
        any(shape for shape, _ in kinds),
        any(color for _, color in kinds),
        (True, True) in kinds,
        any(name.startswith("--") for name in names),
        any("margin" in name or "padding" in name for name in reading.resolved),
        any(map(GEOMETRY.fullmatch, reading.resolved)),
    )


def edited(old: Scene, new: Scene) -> list[Written] | None:
    """The declarations that differ, as they were and as they are. None if more than declarations differ."""
    if old.markup != new.markup or old.page.cascade != new.page.cascade:
        return None
    suspects = [each for key, sheet in new.sheets.items() for each in sheet_suspects(old.sheets[key], sheet)]
    if any(each.kind == "sheet" for each in suspects):
        return None
    found = [side for each in suspects for side in each.sides]
    return found if all(isinstance(each.holder, Rule) for each in found) else None


class Planner:
    def __init__(self, scene: Scene, batch: Batch, survey: Survey, variants: Sequence[Variant]) -> None:
        self.batch, self.survey = batch, survey
        self.dependence = Dependence(scene, variants, survey.page.styles)
        self.regions = Regions(self.dependence, survey)
        self._classes: dict[int, tuple[Hashable, ...]] = {}
        self._changes: list[tuple[frozenset[str], bool, bool]] | None = None
        self.shortcuts = Shortcuts()
        self._moves_page = True
        self._earlier_regions = self.regions

    def after(self, earlier: "Planner", written: list[Written]) -> None:
        """Limits later plans to what these edits can reach."""
        if self.dependence.is_opaque or earlier.dependence.is_opaque or self.survey.quirks:
            return
        changes = set()
        for each in written:
            assert isinstance(each.holder, Rule)
            name = each.declaration.name
            has_shape, has_color = channels(name)
            if name.startswith("--") or "animation" in name:
                is_color = all(planner.dependence.is_color_token(name) for planner in (self, earlier))
                has_shape, has_color = not is_color, True
            toggled = self.dependence.toggled
            changes |= {(needs(b.selector)[0] - toggled, has_shape, has_color) for b in each.holder.branches}
        self._changes = list(changes)
        self._moves_page = self._moves(self.survey.page.names)
        self._earlier_regions = earlier.regions

    def _reached(self, names: frozenset[str]) -> tuple[bool, bool]:
        hits = [change for change in self._changes or () if change[0] <= names]
        return any(shape for _, shape, _ in hits), any(color for _, _, color in hits)

    def _moves(self, names: frozenset[str]) -> bool:
        shape, color = self._reached(names)
        return shape or (color and not _CONTROLS.isdisjoint(names))

    def _partition(self, mask: int) -> tuple[Hashable, ...]:
        if mask not in self._classes:
            self._classes[mask] = self.dependence.classes(mask)
        return self._classes[mask]

    def plan(self, index: int) -> Plan | None:
        """None if the last capture's values still hold."""
        dependence, target, found = self.dependence, self.batch.targets[index], self.survey.targets[index]
        reads = _traits(self.batch.readings[target.reading])
        is_unusual = found.wanders or bool(target.set) or dependence.is_opaque or self.survey.quirks
        # A bench's other nodes share the layout with its subject, and are not in `names`.
        names = found.names | _tree_names(target, found) if target.verify else found.names
        shape_is_stale, color_is_stale = (True, True) if self._changes is None else self._reached(names)
        if not (shape_is_stale or color_is_stale or self._moves_page or is_unusual):
            return None
        if is_unusual:
            return _cover(*[self._partition(dependence.everything)] * 2)

        effect = dependence.of(names, found.own, found.styles)
        is_unfixed = effect.is_unfixed or not _AUTO_MARGINS.isdisjoint(found.own)
        shape, color = effect.shape | LAYOUT * (reads.geometry or (reads.spacing and is_unfixed)), effect.color
        self.shortcuts.depths[index] = len(found.regions)  # more than there are: layout does not matter to it
        if not (dependence.always or target.pseudo) and _SELF_STYLED.isdisjoint(names):
            self.shortcuts.steady[index] = ALL_FAMILIES & ~effect.families
        if (shape | color) & LAYOUT:
            page, is_moved = self._layout(index, names, effect, reads.geometry)
            shape_is_stale |= is_moved and bool(shape & LAYOUT)
            color_is_stale |= is_moved and bool(color & LAYOUT)
            shape, color = (mask | page if mask & LAYOUT else mask for mask in (shape, color))
        if effect.is_animated:
            color, color_is_stale = shape | color, shape_is_stale or color_is_stale
        reads_tokens = target.custom or reads.tokens
        shape |= dependence.everything * reads_tokens
        if reads.mixed or reads_tokens or effect.is_painted or not _CONTROLS.isdisjoint(names):
            shape, shape_is_stale = shape | color, shape_is_stale or color_is_stale
        shapes = self._partition(shape) if shape_is_stale and (reads.shapes or target.custom) else None
        colors = self._partition(color) if color_is_stale and reads.colors else None
        return _cover(shapes, colors) if shapes or colors else None

    def _layout(self, index: int, names: frozenset[str], effect: Effect, reads_geometry: bool) -> tuple[int, bool]:
        """What the layout around a target depends on, and whether the edits can have moved it."""
        found = self.survey.targets[index]
        # Heights and offsets depend on the whole page.
        # An edit that ends or begins a region's independence is judged by the wider of the two.
        region = 0 if reads_geometry else min(self.regions.around(found), self._earlier_regions.around(found))
        self.shortcuts.depths[index] = found.regions.index(region) if found.regions else 0
        around, laid_out = names | self.survey.regions[region].names, self.regions.effect(region, names)
        colors = 0 if _CONTROLS.isdisjoint(around) else laid_out.color | effect.color
        return laid_out.shape | self.dependence.viewport | effect.shape | colors, self._moves(around)


def _tree_names(target: Target, found: Found) -> frozenset[str]:
    names: set[str] = set()
    pending = [target.trees[found.tree]] if target.trees else []
    while pending:
        node = pending.pop()
        pending += node.children
        names.update(
            (node.tag, f"#{node.attributes.get('id')}", *(f".{c}" for c in node.attributes.get("class", "").split()))
        )
    return frozenset(names)
