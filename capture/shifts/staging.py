"""Loads a page with its scripts on, and lets its late resources in one at a time, so that every shift shows."""

import asyncio
import posixpath
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urljoin, urlsplit

from tiebreak.capture.errors import Failure
from tiebreak.capture.origin import Origin, is_local
from tiebreak.capture.shifts.recorder import AsyncRecorder, CLSReport
from tiebreak.capture.site import HOME
from tiebreak.capture.studio import Studio
from tiebreak.capture.tree import DiskTree
from tiebreak.cascade.resolver import Resolver

if TYPE_CHECKING:
    from playwright.async_api import Page, Route

VIEWPORT = (1280, 720)
_RELEASE_ORDER = ("stylesheet", "font", "image", "media", "fetch", "xhr")
_TIMER_SECONDS = 1  # long enough for the timers that insert banners
_MAX_STAGED = 40  # the rest come in together
_IS_BLOCKING = """(url) => !performance.getEntriesByType("paint").length &&  [...document.querySelectorAll("link")]
  .filter((link) => link.href === url)
  .every((link) => link.relList.contains("stylesheet") && matchMedia(link.media || "all").matches)"""


class _Gate:
    def __init__(self, page: "Page", tree: DiskTree, url: str) -> None:
        self.page, self.tree, self.url = page, tree, url
        self.resolver = Resolver(tree, {})
        self.held: list[tuple[tuple[int, str], Route]] = []
        self.is_open = False

    async def arrive(self, route: "Route") -> None:
        request = route.request
        if urlsplit(request.url)[:2] != urlsplit(self.url)[:2]:
            return await route.abort()
        is_late = request.resource_type in _RELEASE_ORDER and not self.is_open
        # Nothing is drawn until a render-blocking sheet is in, so holding one back would show nothing.
        if is_late and not (
            request.resource_type == "stylesheet" and await self.page.evaluate(_IS_BLOCKING, request.url)
        ):
            return self.held.append(((_RELEASE_ORDER.index(request.resource_type), request.url), route))
        return await self.answer(route)

    async def answer(self, route: "Route") -> None:
        if not self.url.startswith(HOME):
            return await route.continue_()
        path, page = (unquote(urlsplit(url).path) for url in (route.request.url, self.url))
        file = self.resolver.url("." + quote(path), "") or self.resolver.url(quote(path), page.lstrip("/"))
        return await (route.fulfill(path=self.tree.root / file) if file else route.fulfill(status=404))


def page_url(tree: DiskTree, page: str, origin: str | None) -> str:
    """`page` is a path from the root, a path on the origin, or a URL on this machine."""
    if "://" in page:
        if not is_local(page):
            raise Failure(f"{page} is not on this machine")
        return page
    if origin:
        return urljoin(Origin(origin).url + "/", page.lstrip("/"))
    if not tree.exists(path := posixpath.normpath(page.lstrip("/"))):
        raise Failure(f"{page} is not a page of this project")
    return f"{HOME}/{quote(path)}"


async def record_page(studio: Studio, tree: DiskTree, url: str) -> CLSReport:
    from playwright.async_api import Error

    width, height = VIEWPORT
    context = await (await studio.browser()).new_context(
        viewport={"width": width, "height": height}, service_workers="block"
    )
    try:
        page = await context.new_page()
        gate, recorder = _Gate(page, tree, url), AsyncRecorder(page)
        await context.route("**", gate.arrive)
        await recorder.begin()
        async with asyncio.timeout(120):
            response = await page.goto(url, wait_until="commit")
            if response and not response.ok:
                raise Failure(f"{url} answered {response.status}")
            with suppress(Error):  # a script may be waiting for something that is held back
                await page.wait_for_load_state("domcontentloaded", timeout=5_000)
            await asyncio.sleep(_TIMER_SECONDS)
            await recorder.wait_for_layout_stable()
            for _ in range(_MAX_STAGED):
                if gate.held:
                    gate.held.sort(key=lambda each: each[0])
                    route = gate.held.pop(0)[1]
                    await gate.answer(route)
                    await route.request.response()
                    await recorder.wait_for_layout_stable(timeout_ms=1_500)
            gate.is_open = True
            await asyncio.gather(*(gate.answer(route) for _, route in gate.held))
            await recorder.wait_for_layout_stable(300)
            return await recorder.end(is_gated=False)
    except (Error, TimeoutError) as error:
        raise Failure(
            f"{url} could not be recorded: {str(error).partition(chr(10))[0] or 'it never settled'}"
        ) from error
    finally:
        with suppress(Error):
            await context.close()
