"""Watches the folders that matter, and not the trees that are ignored."""

import asyncio
import os
from collections.abc import Callable

from watchfiles import awatch

_STEP_MS = 20


class Watcher:
    def __init__(self, on_change: Callable[[set[str]], None], on_start: Callable[[], None]) -> None:
        """`on_start` should look for what changed while a folder was not yet watched."""
        self.on_change, self.on_start = on_change, on_start
        self._folders: dict[str, int] = {}
        self._stop = asyncio.Event()

    async def watch(self, folders: set[str]) -> None:
        # A folder that was removed and made again has the same name, but needs a new watch.
        present = {folder: os.stat(folder).st_ino for folder in folders if os.path.isdir(folder)}
        if present == self._folders:
            return
        self.stop()
        self._folders, self._stop = present, asyncio.Event()
        asyncio.get_running_loop().call_later(0.03, self.on_start)
        try:
            async for changes in awatch(
                *present,
                watch_filter=None,
                debounce=400,
                step=_STEP_MS,
                stop_event=self._stop,
                recursive=False,
                ignore_permission_denied=True,
            ):
                paths = {path for _, path in changes}
                self._folders = {} if not paths.isdisjoint(self._folders) else self._folders
                self.on_change(paths)
        except FileNotFoundError:  # a folder went before its watch began
            await self.watch(folders)

    def stop(self) -> None:
        self._folders = {}
        self._stop.set()
