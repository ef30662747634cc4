"""A warm Chromium, with as many tabs at work as the machine has cores."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from tiebreak.capture.browser import launch
from tiebreak.capture.errors import Failure
from tiebreak.capture.site import Scene
from tiebreak.capture.tab import Tab

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Playwright

MAX_WORKERS = 6
TABS_PER_WORKER = 4
_WORTH_A_TAB = 4  # jobs waiting
_Kind = tuple[tuple[str, ...], bool]  # the sheets that a tab has loaded, and whether it has touch
_BLANK: _Kind = ((), False)


class Job(Struct, frozen=True, eq=False):
    scene: Scene
    touch: bool
    work: Callable[[Tab], Awaitable[None]]

    @property
    def kind(self) -> _Kind:
        return self.scene.markup.stage, self.touch


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Studio:
    def __init__(self, browser: str | None = None, patience: float = 60) -> None:
        """`patience` is how many seconds a tab may take over one job before it counts as hung."""
        self.setting, self.patience = browser, patience
        self.version = ""
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._context: BrowserContext | None = None
        self._tabs: list[dict[_Kind, Tab]] = [{} for _ in range(min(_cores(), MAX_WORKERS))]
        self._starting: asyncio.Task[None] | None = None
        self._running: asyncio.Task[None] | None = None

    async def __aenter__(self) -> "Studio":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def warm_up(self) -> "asyncio.Task[None]":
        if self._starting is None or (self._starting.done() and self._context is None):
            self._starting = asyncio.create_task(self._start())
            self._starting.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._starting

    async def _start(self) -> None:
        from playwright.async_api import async_playwright  # a third of a second that static commands are spared

        self._playwright = self._playwright or await async_playwright().start()
        self._browser = await launch(self._playwright, self.setting)
        self.version = self._browser.version
        # Each tab does its own emulation, so Playwright is told to do none.
        context = await self._browser.new_context(
            no_viewport=True, color_scheme="null", reduced_motion="null", forced_colors="null", contrast="null"
        )
        for tabs, tab in zip(self._tabs, await asyncio.gather(*(Tab.open(context) for _ in self._tabs)), strict=True):
            tabs[_BLANK] = tab
        self._context = context

    async def browser(self) -> "Browser":
        await asyncio.shield(self.warm_up())
        assert self._browser
        return self._browser

    async def close(self) -> None:
        if self._starting:
            await asyncio.wait([self._starting])
        playwright, self._playwright = self._playwright, None
        self._forget_browser()
        if playwright:
            await playwright.stop()  # which ends the browser too

    def _forget_browser(self) -> None:
        self._browser = self._context = self._starting = None
        for tabs in self._tabs:
            tabs.clear()

    def unload(self) -> None:
        """Has every tab load its page afresh, instead of patching what it holds."""
        for tabs in self._tabs:
            for tab in tabs.values():
                tab.is_stale = True

    async def _tab(self, tabs: dict[_Kind, Tab], kind: _Kind) -> Tab:
        assert self._context
        tab = tabs.pop(kind, None)
        if tab is None:
            spare = _BLANK if _BLANK in tabs else next(iter(tabs)) if len(tabs) >= TABS_PER_WORKER else None
            if spare and spare[1] and not kind[1]:
                await tabs.pop(spare).page.close()
            tab = tabs.pop(spare) if spare in tabs else await Tab.open(self._context)
            await tab.repurpose(kind[1])
        tabs[kind] = tab
        return tab

    async def run(self, jobs: Iterable[Job]) -> None:
        """Shares the jobs out. If the browser dies or hangs, a new one takes over, once."""
        from playwright.async_api import Error

        pending = list(jobs)
        for is_last_try in (False, True):
            await self.browser()
            if self._running:
                await asyncio.wait([self._running])
            # A cancelled caller leaves each tab to finish the job in hand, so that none is left half patched.
            queue = pending[::-1]
            self._running = asyncio.create_task(self._work_off(queue, pending))
            self._running.add_done_callback(lambda task: task.cancelled() or task.exception())
            try:
                await asyncio.shield(self._running)
                return
            except (Error, TimeoutError) as error:
                await self._abandon()
                if is_last_try:
                    cause = str(error).partition("\n")[0] or f"no answer in {self.patience:g} s"
                    raise Failure(f"The browser failed twice: {cause}") from error
            finally:
                queue.clear()

    def _choose(self, queue: list[Job], tabs: dict[_Kind, Tab], opening: set[_Kind]) -> int | None:
        """A job that this worker has a tab for, else one that nobody has, else one worth loading another tab for."""
        waiting = Counter(job.kind for job in queue)
        unheld = waiting.keys() - opening.union(*self._tabs)
        # While there is room, new tabs go first: left to the end, one would load while the other workers idle.
        early = unheld if len(tabs) < TABS_PER_WORKER else ()
        for kinds in (early, tabs, unheld, {kind for kind, count in waiting.items() if count > _WORTH_A_TAB}):
            if (at := next((at for at in reversed(range(len(queue))) if queue[at].kind in kinds), None)) is not None:
                return at
        return None

    async def _work_off(self, queue: list[Job], pending: list[Job]) -> None:
        opening: set[_Kind] = set()

        async def work(tabs: dict[_Kind, Tab]) -> None:
            while queue:
                if (at := self._choose(queue, tabs, opening)) is None:
                    return
                job = queue.pop(at)
                try:
                    async with asyncio.timeout(self.patience):
                        opening.add(job.kind)
                        tab = await self._tab(tabs, job.kind)
                        opening.discard(job.kind)
                        await job.work(tab)
                except BaseException:
                    queue.clear()
                    raise
                pending.remove(job)

        while queue:
            for outcome in await asyncio.gather(*map(work, self._tabs), return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome

    async def _abandon(self) -> None:
        # The driver is kept if it saw the browser go: stopped now, it would leave the browser's profile behind.
        if self._browser and not self._browser.is_connected():
            self._forget_browser()
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(40):  # Playwright kills a browser that has not left after 30 s
                await self.close()
