"""Captures on save: only the newest runs, in the background, and the browser closes when idle."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from tiebreak.capture.errors import Failure, NoBrowser
from tiebreak.capture.snapshot import Progress
from tiebreak.capture.studio import Studio
from tiebreak.capture.tree import DiskTree, Tree
from tiebreak.cascade.text import counted
from tiebreak.server.drift import drift_findings
from tiebreak.server.lsp.client import ERROR, INFO, WARNING
from tiebreak.server.lsp.documents import Documents
from tiebreak.server.lsp.tracking import Tracked
from tiebreak.server.monitor import Monitor, Outcome
from tiebreak.server.workspace import Workspace

_T = TypeVar("_T")


class Captures:
    def __init__(
        self, workspace: Workspace, documents: Documents, opened: Tree, publish: Callable[[Tracked], None]
    ) -> None:
        self.workspace, self.documents, self.client, self.publish = workspace, documents, documents.client, publish
        self.studio = Studio(self.client.preferences.browser)
        self.monitor = Monitor(workspace, self.studio, opened)
        self.outcome: Outcome | None = None
        self.failure = ""
        self._turn = asyncio.Lock()
        self._newest: asyncio.Task[None] | None = None
        self._idle: asyncio.TimerHandle | None = None

    def status(self, state: str, message: str) -> None:
        changed = self.outcome.changed if self.outcome else 0
        self.client.notify(
            "tiebreak/status",
            {"root": self.documents.uri_of(""), "state": state, "message": message, "changed": changed},
        )

    async def with_browser(self, work: Callable[[], Awaitable[_T]]) -> _T:
        """One piece of work at a time."""
        if not self.client.preferences.trusted:
            raise Failure("This folder is not trusted, so it gets static findings only")
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                if self.studio.setting != self.client.preferences.browser:
                    await self.studio.close()
                    self.studio.setting = self.client.preferences.browser
                return await work()
            finally:
                wait = self.client.preferences.idle_seconds
                self._idle = asyncio.get_running_loop().call_later(wait, lambda: self.client.spawn(self._rest()))

    async def _rest(self) -> None:
        async with self._turn:
            await self.studio.close()

    def warm_up(self, after: Callable[[], Awaitable[None]]) -> None:
        """Measures the files as they were opened. No save cancels this, since later ones are compared with it."""

        async def work(progress: Progress) -> Outcome:
            await after()
            return await self.monitor.check(self.monitor.opened, progress)

        self.client.spawn(self._run("Capturing styles", work))

    def request(self, tree: DiskTree, is_save: bool) -> "asyncio.Task[None]":
        async def work(progress: Progress) -> Outcome:
            present = tree
            while True:
                outcome = await self.monitor.check(present, progress)
                if not present.outdated(outcome.current.files):
                    return outcome
                present = self.workspace.tree()

        if self._newest:
            self._newest.cancel()
        self._newest = self.client.spawn(self._run("Capturing styles", work, is_save))
        return self._newest

    def forget(self) -> None:
        """The files have changed, and no capture will follow."""
        if self.outcome:
            self.outcome = None
            self.publish(Tracked())
            self.status("ready", "Files have changed since the last capture")

    async def record(self) -> None:
        if self._newest:
            self._newest.cancel()
        accepted: list[str] = []

        async def work(progress: Progress) -> Outcome:
            tree = self.workspace.tree()
            if self.workspace.baseline_path.exists():
                with suppress(Failure):  # a broken baseline is what recording mends
                    before = await self.monitor.check(tree, progress)
                    accepted.append(
                        f", accepting changes on {counted(before.changed, 'element')}" * bool(before.changed)
                    )
                    accepted.extend(f". {cause.message}" for cause in list(before.drift.causes.values())[:3])
            return await self.monitor.record(tree, progress)

        try:
            await self._run("Recording the baseline", work, is_asked=True)
        except asyncio.CancelledError:
            self.request(self.workspace.tree(), is_save=False)  # in place of the capture that this cancelled
            raise
        if not self.failure:
            self.client.show(INFO, f"Recorded the baseline{''.join(accepted)}")

    async def _run(
        self, title: str, work: Callable[[Progress], Awaitable[Outcome]], is_save: bool = False, is_asked: bool = False
    ) -> None:
        async def measure() -> None:
            self.status("capturing", title)
            with self.client.progress(title) as report:
                outcome = await work(report)
                tracked = await asyncio.to_thread(self._findings, outcome)
                report(1, 1, outcome.summary)
            if outcome.current.site.tree is self.monitor.opened and self._newest:
                return  # the files have changed since they were opened
            self.outcome, self.failure = outcome, ""
            self.publish(tracked)
            self.status("changed" if outcome.changed else "ready", outcome.summary)
            self.client.log(outcome.summary)
            if is_save and not outcome.changed and not self.client.preferences.shows_status:
                self.client.show(INFO, outcome.summary)
            if notes := list(outcome.current.notes()) if not is_save else []:
                self.client.log("\n".join(notes))

        try:
            await self.with_browser(measure)
        except Exception as error:
            message = str(error) if isinstance(error, Failure) else f"Internal error: {error!r}"
            is_news, self.outcome, self.failure = message != self.failure, None, message
            self.publish(Tracked())  # what the last capture found is no longer known to be so
            self.status("no-browser" if isinstance(error, NoBrowser) else "failed", message)
            if isinstance(error, NoBrowser):
                if not self.client.preferences.shows_status:
                    self.client.show(WARNING, message, once=not is_asked)
            elif not isinstance(error, Failure):
                raise
            elif is_news or is_asked:
                self.client.show(ERROR, f"The capture failed. {message}")

    def _findings(self, outcome: Outcome) -> Tracked:
        findings = drift_findings(outcome, self.workspace.settings.inventory)
        return Tracked(self.workspace.graded(findings), outcome.current.site.sources.text)

    async def stop(self) -> None:
        for pending in (self._newest, self._idle):
            if pending:
                pending.cancel()
        await self.studio.close()
