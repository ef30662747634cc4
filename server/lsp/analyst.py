"""Runs a folder's static analysis on a thread of its own, so that the event loop never waits for it."""

import asyncio
import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec import Raw

from tiebreak.capture.tree import DiskTree
from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.scanner import opens_more
from tiebreak.cascade.text import common_ends
from tiebreak.server.lsp.board import Board
from tiebreak.server.lsp.diagnostics import Encoded, encode
from tiebreak.server.lsp.documents import Documents
from tiebreak.server.workspace import Workspace, unreadable_files

_T = TypeVar("_T")
_MUCH, _PAUSE_SECONDS = 100_000, 0.5  # characters


class Analyst:
    """The event loop calls `note`, `settled` and `ask`. Only the thread touches the analysis and the findings."""

    def __init__(
        self, workspace: Workspace, documents: Documents, tree: DiskTree, publish: Callable[[Encoded, set[str]], None]
    ) -> None:
        self.workspace, self.documents, self.publish = workspace, documents, publish
        self.tree = tree
        self._start_afresh()
        self._thread = ThreadPoolExecutor(1, "analysis")
        self._changed: set[str] = set()
        self._typed: set[str] = set()
        self._analysed: dict[str, str] = {}  # the open documents, as last taken in
        self._noted = asyncio.Event()
        self._must_list = self._is_first = True
        self._is_cached = False
        self._as_opened = dict(tree.texts)
        self._work: asyncio.Task[None] | None = None

    def _start_afresh(self) -> None:
        self.analysis = Analysis(self.tree, self.workspace.options)
        self.board = Board(self.workspace, self.documents, self.analysis)

    def note(self, changed: set[str], typed: bool = False, must_list: bool = False) -> None:
        self._changed |= changed
        self._typed |= changed if typed else set()
        self._must_list |= must_list
        self._noted.set()
        if self._work is None or self._work.done():
            self._work = self.documents.client.spawn(self._catch_up())

    async def settled(self, cached_will_do: bool = False) -> None:
        while self._work and not self._work.done() and not (cached_will_do and self._cache_holds()):
            await asyncio.wait([self._work], timeout=0.02 if self._is_first else None)

    def _cache_holds(self) -> bool:
        return self._is_cached and all(text == self._as_opened.get(path) for path, text in self.documents.texts.items())

    async def ask(self, question: Callable[[Analysis], _T]) -> _T:
        await self.settled()
        return await self._on_thread(lambda: question(self.analysis))

    def stop(self) -> None:
        if self._work:
            self._work.cancel()
        gc.unfreeze()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _on_thread(self, work: Callable[[], _T]) -> "asyncio.Future[_T]":
        return asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def _catch_up(self) -> None:
        if self._is_first and (cached := await self._on_thread(self._cached)) is not None:
            self._is_cached = True
            if self._cache_holds():
                self.publish(cached, set(self.documents.texts))
        while self._changed or self._must_list:
            await self._wait_for_closers()
            changed, must_list, buffers = self._changed, self._must_list, dict(self.documents.texts)
            self._changed, self._must_list, self._analysed = set(), False, buffers
            try:
                encoded = await self._on_thread(partial(self._update, changed, must_list, buffers))
            except Exception:
                self._start_afresh()  # the analysis may be half updated
                self._must_list = True
                raise
            if not self._changed:  # else these are for text that has changed already
                typed, self._typed = self._typed, set()
                self.publish(encoded, typed)
            if self._is_first:
                self._is_first = self._is_cached = False
                self._as_opened = {}
                self._thread.submit(self._store, encoded)
                gc.freeze()  # what the first analysis made is long-lived, so the collector need never walk it
                gc.set_threshold(100_000, 50, 50)

    async def _wait_for_closers(self) -> None:
        """While typing goes on inside an open bracket, all that follows it is not analysed twice for nothing."""
        with suppress(TimeoutError):
            while any(map(self._swallows_much, self._typed)):
                self._noted.clear()
                await asyncio.wait_for(self._noted.wait(), _PAUSE_SECONDS)

    def _swallows_much(self, path: str) -> bool:
        old, new = self._analysed.get(path, ""), self.documents.texts.get(path, "")
        head, tail = common_ends(old, new) if path.lower().endswith(".css") else (0, 0)
        return tail > _MUCH and opens_more(*(text[max(0, head - 1) : len(text) - tail + 1] for text in (old, new)))

    @property
    def _cache_key(self) -> str:
        return f"{self.documents.client.encoding} {self.documents.uri_of('')}"

    def _cached(self) -> Encoded | None:
        stored = self.workspace.cache.read_if_fresh("editor", self._cache_key)
        return None if stored is None else {file: [*map(Raw, items)] for file, items in stored.items()}

    def _store(self, encoded: Encoded) -> None:
        disk = self.workspace.tree()
        if all(self.tree.read(path) == disk.read(path) for path in self.analysis.placement.unmapped):
            texts = {file: [str(item, "utf-8") for item in items] for file, items in encoded.items()}
            stamps = self.tree.stamps | self.workspace.stamps
            self.workspace.cache.write_with_stamps("editor", stamps, texts, self._cache_key)

    def _update(self, changed: set[str], must_list: bool, buffers: dict[str, str]) -> Encoded:
        tree, analysis = self.tree, self.analysis
        before = {path: tree.texts.get(path) for path in changed}
        if must_list and not self._is_first:
            tree.forget()
        tree.forget(changed)
        tree.texts.update(buffers)
        analysis.placement.unmapped = set(buffers)
        edited = {path: old or "" for path, old in before.items() if tree.read(path) != old}
        analysis.update(None if must_list else edited)
        encoded = self.board.update(None if must_list else edited)
        for file, items in encode(unreadable_files(tree), self.documents, analysis.sources.text).items():
            encoded[file] = encoded.get(file, []) + items
        return encoded
