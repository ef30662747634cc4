"""One browser tab, holding one set of stylesheets and taking turns between the pages that share them."""

import asyncio
from collections.abc import Hashable, Sequence
from itertools import count
from pkgutil import get_data
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct, field, json

from tiebreak.capture.bench import FORCE, FORCED_STATES
from tiebreak.capture.inventory import Variant
from tiebreak.capture.site import Markup, Scene, plain_url
from tiebreak.capture.targets import Batch
from tiebreak.cascade.edits import is_same_group, unshared
from tiebreak.cascade.sheet import Sheet

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, CDPSession, Page, Route

POLICY = "default-src 'none'; style-src * 'unsafe-inline'"
# Spares a page its first layout. js/measure.js takes it away.
_UNDISPLAYED = '(document.adoptedStyleSheets = [new CSSStyleSheet()])[0].insertRule(":root { display: none }")'
_GROUPS = ("media", "supports", "container", "layer")  # whose rules are written as at the top level
_MAX_KEPT = 100  # scenes, and batches, that a tab remembers
_MAX_PATCHED_BLOCKS = 2_000
_PATCHES_A_COLLECTION = 50
_T = TypeVar("_T")
Values = tuple[str, ...]


class Found(Struct, frozen=True):
    """What the page knows of a target."""

    problem: str = ""
    own: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()  # on it and its ancestors, as `div`, `#id` and `.class`
    styles: tuple[str, ...] = ()
    regions: tuple[int, ...] = ()  # those of its ancestors and itself, from the root
    tree: int = 0
    wanders: bool = False  # its selector finds different elements in different variants


class Region(Struct, frozen=True):
    """An element with all that is inside it."""

    own: frozenset[str]
    names: frozenset[str]
    styles: tuple[str, ...]


class Survey(Struct, frozen=True):
    targets: list[Found]
    regions: list[Region]
    quirks: bool

    @property
    def page(self) -> Region:
        return self.regions[0]


class Shortcuts(Struct, frozen=True):
    """What one revision's sheets let the page leave out, by each target's index."""

    revision: int = field(default_factory=count().__next__)
    depths: dict[int, int] = field(default_factory=dict)  # how many generations below the root can do without siblings
    steady: dict[int, int] = field(default_factory=dict)  # the families of properties that no variant changes


class _Measured(Struct):
    rows: list[list[list[int] | None]]
    values: list[str]


def script(name: str) -> str:
    return (get_data("tiebreak.capture", f"js/{name}.js") or b"").decode()


def _variant(variant: Variant) -> dict[str, object]:
    return {"rootClass": variant.root_class, "set": variant.set}


def _head(sheet: Sheet, number: int) -> str | None:
    """Enough of a block for the browser to say whether it keeps it. Empty where it surely does, None if nothing."""
    block = sheet.blocks[number]
    if block.lead == block.size or block.at_keyword == "charset":
        return None
    if block.at_keyword and block.at_keyword != "media" and not sheet.holds_any(number):
        return sheet.text_of(number)[block.lead :]
    opening = sheet.opening(number)
    is_plain = block.at_keyword == "media" or (block.rules and not block.at_keyword and ":" not in opening)
    return "" if is_plain else opening + "}"


class Tab:
    def __init__(self, page: "Page", session: "CDPSession") -> None:
        self.page, self.session = page, session
        self._responses: dict[str, str | Sheet] = {}
        self._markup: Markup | None = None
        self._emulated: dict[str, dict[str, Any]] = {}
        self._scenes: dict[Hashable, int] = {}
        self._batches: dict[Hashable, int] = {}
        self._mapped: dict[str, list[int]] = {}  # the way to the last patch, along which the page has counted rules
        self._numbers, self._patches = count(), count(1)
        self._is_loaded = False
        self.is_stale = False

    @classmethod
    async def open(cls, context: "BrowserContext") -> "Tab":
        page = await context.new_page()
        tab = cls(page, await context.new_cdp_session(page))
        fonts = {"fontFamilies": {"standard": "Times New Roman"}}
        await asyncio.gather(
            page.route("**", tab._respond),
            page.add_init_script(_UNDISPLAYED),
            tab.session.send("Page.setFontFamilies", fonts),
        )
        return tab

    async def _respond(self, route: "Route") -> None:
        response = self._responses.get(plain_url(route.request.url))
        if route.request.is_navigation_request() and self._markup and not self._is_loaded:
            headers = {"content-type": "text/html; charset=utf-8", "content-security-policy": POLICY}
            await route.fulfill(body=self._markup.text, headers=headers)
        elif response is None:
            await route.abort()
        else:
            body = response if isinstance(response, str) else response.text
            await route.fulfill(body=body, content_type="text/css; charset=utf-8")

    async def evaluate(self, expression: str) -> Any:
        # Playwright's own evaluate walks every value in Python, which costs more than the measuring.
        answer = await self.session.send("Runtime.evaluate", {"expression": expression, "returnByValue": True})
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"].get("description", answer["exceptionDetails"]["text"]))
        return answer["result"].get("value")

    async def call(self, method: str, argument: object, shape: type[_T]) -> _T:
        call = f"tiebreak.{method}({json.encode(argument).decode()})"
        return json.decode(await self.evaluate(f"JSON.stringify({call} ?? null)"), type=shape)

    async def repurpose(self, touch: bool) -> None:
        """Touch stays on for good: turning it off would not bring back the mouse that a headless browser feigns."""
        self._is_loaded = False
        if touch:
            await self.session.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    async def show(self, scene: Scene) -> None:
        """Brings the tab's sheets to the scene's, by patching them if it can."""
        if self._is_loaded and not self.is_stale and self._responses.keys() == scene.responses.keys():
            for url, new in scene.responses.items():
                old = self._responses[url]
                if old != new and not (
                    isinstance(old, Sheet) and isinstance(new, Sheet) and await self._patch(url, old, new)
                ):
                    break
                self._responses[url] = new
            else:
                return
        self._markup, self._responses, self._is_loaded = scene.markup, dict(scene.responses), False
        self.is_stale = False
        self._scenes, self._batches, self._mapped = {scene.markup: next(self._numbers)}, {}, {}
        await self.page.goto(scene.markup.url, timeout=0)
        forcing = json.encode({"states": FORCED_STATES, "prefix": FORCE}).decode()
        await self.evaluate(
            f"const tiebreak = ({script('measure')})(({script('sheets')})({forcing}));"
            f"tiebreak.start({self._scenes[scene.markup]})"
        )
        self._is_loaded = True

    async def _patch(self, url: str, old: Sheet, new: Sheet) -> bool:
        """Goes down through the at-rules that hold the whole edit, since one may hold most of the sheet."""
        levels, was, now = [], -1, -1
        way: list[int] = []
        while True:
            before = old.children(was)
            head, removed, added = unshared(old, before, new, new.children(now))
            if not removed and not added:
                return True
            is_mapped = url in self._mapped and self._mapped[url][: len(way)] == way
            heads = None if is_mapped else [_head(old, number) for number in before]
            levels.append({"heads": heads, "length": len(before), "start": head})
            is_group = len(removed) == len(added) == 1 and old.blocks[removed[0]].at_keyword in _GROUPS
            if not (is_group and is_same_group(old, removed[0], new, added[0])):
                break
            was, now, way = removed[0], added[0], [*way, head]
        # Whether an @import counts depends on what comes before it.
        following = (*(old.blocks[n] for n in before[head:]), *(new.blocks[n] for n in added))
        if any(block.at_keyword in ("import", "namespace") for block in following) or len(added) > _MAX_PATCHED_BLOCKS:
            return False
        self._mapped[url] = way
        if next(self._patches) % _PATCHES_A_COLLECTION == 0:  # or Chromium lets dropped rule indexes pile up
            await self.session.send("HeapProfiler.collectGarbage")
        splice = {"removed": len(removed), "added": [*map(new.text_of, added)]}
        return await self.call("patch", {"url": url, "levels": levels, **splice}, bool)

    async def _send(self, known: dict[Hashable, int], key: Hashable, method: str, payload: dict[str, object]) -> int:
        if key not in known:
            forget = [known.pop(oldest) for oldest in list(known)[:-_MAX_KEPT]]
            known[key] = next(self._numbers)
            await self.call(method, {"id": known[key], "forget": forget, **payload}, type(None))
        known[key] = known.pop(key)
        return known[key]

    async def _where(self, scene: Scene, batch: Batch) -> dict[str, object]:
        await self.show(scene)
        return {
            "scene": await self._send(self._scenes, scene.markup, "addScene", {"markup": scene.markup.text}),
            "batch": await self._send(self._batches, batch.number, "addBatch", {"batch": batch.encoded}),
        }

    async def emulate(self, variant: Variant) -> None:
        size = {"width": variant.width, "height": variant.height}
        screen = {"screenWidth": variant.width, "screenHeight": variant.height}
        media = {"prefers-color-scheme": variant.color_scheme, "prefers-reduced-motion": "no-preference"}
        features = [{"name": name, "value": value} for name, value in {**media, "forced-colors": "none"}.items()]
        wanted: dict[str, dict[str, Any]] = {
            "Emulation.setDeviceMetricsOverride": {**size, **screen, "deviceScaleFactor": 1, "mobile": False},
            "Emulation.setEmulatedMedia": {"features": features},
        }
        before, self._emulated = self._emulated, wanted
        await asyncio.gather(
            *(self.session.send(name, each) for name, each in wanted.items() if each != before.get(name))
        )

    async def survey(self, scene: Scene, batch: Batch, variants: Sequence[Variant]) -> Survey:
        distinct = {json.encode(each): each for each in map(_variant, variants)}
        return await self.call(
            "describe", {**await self._where(scene, batch), "variants": list(distinct.values())}, Survey
        )

    async def measure(
        self,
        scene: Scene,
        batch: Batch,
        survey: Survey,
        work: Sequence[tuple[Variant, list[int]]],
        shortcuts: Shortcuts,
    ) -> list[list[Values | None]]:
        """Measures targets, by their index, in variants that share a screen."""
        where = await self._where(scene, batch)
        await self.emulate(work[0][0])
        variants = [{**_variant(variant), "targets": targets} for variant, targets in work]
        trees = {index: found.tree for index, found in enumerate(survey.targets) if found.tree}
        measured = await self.call(
            "measure", {**where, "variants": variants, "trees": trees, "shortcuts": shortcuts}, _Measured
        )
        last: Values = ()
        last_of: dict[int, Values] = {}

        def record(index: int, delta: list[int] | None) -> Values | None:
            nonlocal last
            if delta is None:
                return None
            values = list(last_of.get(index, last)[: delta[0]])
            values += [""] * (delta[0] - len(values))
            for at, number in zip(delta[1::2], delta[2::2], strict=True):
                values[at] = measured.values[number]
            last = last_of[index] = tuple(values)
            return last

        return [[*map(record, targets, row)] for (_, targets), row in zip(work, measured.rows, strict=True)]

    async def picture(self, scene: Scene, batch: Batch, index: int, tree: int, variant: Variant) -> str | None:
        where = await self._where(scene, batch)
        await self.emulate(variant)
        clip = await self.call(
            "pose", {**where, "index": index, "tree": tree, "variant": _variant(variant)}, dict[str, float]
        )
        try:
            return str((await self.session.send("Page.captureScreenshot", {"clip": clip}))["data"]) if clip else None
        finally:
            await self.call("rest", None, type(None))
