"""Serves on stdio. pygls's own loop hands each line to a thread and back, which costs more than most answers."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event, Thread
from types import SimpleNamespace
from typing import Any

from pygls import io_
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer


async def _serve(server: LanguageServer) -> None:
    inbox: asyncio.Queue[Any] = asyncio.Queue()
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(2))  # more would be no quicker, and each keeps a heap of its own

    def post(message: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(inbox.put_nowait, message)

    courier: Any = SimpleNamespace(structure_message=server.protocol.structure_message, handle_message=post)

    def read() -> None:
        try:
            io_.run(Event(), sys.stdin.buffer, courier, error_handler=lambda error, _: post(error))
        finally:
            post(EOFError())

    Thread(target=read, daemon=True).start()
    while not isinstance(message := await inbox.get(), EOFError):
        try:
            if isinstance(message, Exception):
                raise message
            server.protocol.handle_message(message)
        except Exception as error:
            server.report_server_error(error, JsonRpcException)
        await asyncio.sleep(0)  # a request takes its position in the text before the next edit comes in


def serve_on_stdio(server: LanguageServer) -> None:
    server.protocol.set_writer(io_.StdoutWriter(sys.stdout.buffer))
    with suppress(BrokenPipeError, SystemExit):
        asyncio.run(_serve(server))
