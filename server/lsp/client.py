"""The editor at the other end: what it can do, and quick ways to tell it things."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from lsprotocol import types
from msgspec import Raw, Struct, ValidationError, convert, json
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from tiebreak.capture.errors import Failure
from tiebreak.cascade.text import Lines

ERROR, WARNING, INFO = 1, 2, 3
_log = logging.getLogger(__name__)


class Protocol(LanguageServerProtocol):
    """pygls's own buffers split lines at form feeds and are slow on long ones, so documents are kept by Folder."""

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: Any) -> Any:
        self.fm.features[types.TEXT_DOCUMENT_DID_OPEN](params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: Any) -> Any:
        self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE](params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: Any) -> Any:
        self.fm.features[types.TEXT_DOCUMENT_DID_CLOSE](params)

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(self, params: Any) -> Any:  # type: ignore[override]
        """pygls's own answers that a command was cancelled, and lets it run on."""
        if params.command not in self.fm.commands:
            raise JsonRpcInvalidParams(f"There is no command {params.command}")
        return await self.fm.commands[params.command](*params.arguments or ())

    def send_plain(self, message: dict[str, Any]) -> None:
        """Thousands of diagnostics take pygls a tenth of a second to convert, and this a hundredth."""
        body = json.encode({"jsonrpc": "2.0", **message})
        if self.writer:
            self.writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def _send_response(self, msg_id: Any, result: Any = None, error: Any = None) -> Any:
        if isinstance(result, Raw):
            return self.send_plain({"id": msg_id, "result": result})
        return super()._send_response(msg_id, result, error)


class Preferences(Struct, frozen=True, rename="camel"):
    """The user's own settings, from initializationOptions or the `tiebreak` section of the configuration."""

    browser: str | None = None
    capture_on_save: bool = True
    idle_seconds: float = 600
    trusted: bool = True
    shows_status: bool = False  # the client shows tiebreak/status, so it needs no message for a quiet save


class Client:
    def __init__(self, server: LanguageServer) -> None:
        self.server = server
        self.encoding = "utf-16"
        self.preferences = Preferences()
        self._capabilities: Any = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._lines: dict[str, Lines] = {}
        self._said: set[str] = set()

    def meet(self, params: types.InitializeParams) -> None:
        self._capabilities = params.capabilities
        self.encoding = str(getattr(encoding := self.server.workspace.position_encoding, "value", encoding))
        self.configure(params.initialization_options)

    def configure(self, settings: Any) -> None:
        if isinstance(settings, dict):
            try:
                self.preferences = convert(json.decode(json.encode(self.preferences)) | settings, Preferences)
            except ValidationError as error:
                self.show(ERROR, f"A setting is wrong: {error}")

    def can(self, capability: str) -> Any:
        """A capability by its dotted path, or None."""
        found = self._capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return found

    def lines(self, key: str, text: str) -> Lines:
        """A line index in the client's units, kept for each file until its text changes."""
        known = self._lines.get(key)
        if known is None or (known.text is not text and known.text != text):
            known = self._lines[key] = Lines(text, self.encoding, known)
        return known

    def notify(self, method: str, params: object) -> None:
        assert isinstance(self.server.protocol, Protocol)
        self.server.protocol.send_plain({"method": method, "params": params})

    def ask(self, method: str, params: object = None) -> None:
        """Sends a request whose answer does not matter."""
        self.server.protocol.send_request(method, params)

    def show(self, kind: int, message: str, once: bool = False) -> None:
        if not once or message not in self._said:
            self._said.update([message] * once)
            # Some editors turn [text](command:...) in a message into a link.
            self.notify(
                types.WINDOW_SHOW_MESSAGE, {"type": kind, "message": f"Tiebreak: {message}".replace("](", "] (")}
            )

    def log(self, message: str) -> None:
        self.notify(types.WINDOW_LOG_MESSAGE, {"type": INFO, "message": message})

    def spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """Runs work in the background. A failure is shown, and never stops the server."""

        def finished(task: "asyncio.Task[Any]") -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                _log.error("A background task failed", exc_info=error)
                self.show(ERROR, str(error) if isinstance(error, Failure) else f"Internal error: {error!r}", once=True)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(finished)
        return task

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[..., None]]:
        """Gives a function that takes how much is done, of how much, and a message to end with."""
        token, is_begun, last_words = str(uuid4()), False, None
        is_over = not self.can("window.work_done_progress")

        def send(**value: object) -> None:
            self.notify(
                types.PROGRESS,
                {"token": token, "value": {key: each for key, each in value.items() if each is not None}},
            )

        def begin(_: object) -> None:
            nonlocal is_begun
            is_begun = True
            send(kind="begin", title=title, percentage=0)
            if is_over:
                send(kind="end", message=last_words)

        def report(done: int, total: int, message: str | None = None) -> None:
            nonlocal last_words
            last_words = message
            if is_begun and done < total:
                send(kind="report", percentage=100 * done // total, message=f"{done:,} of {total:,} measurements")

        if not is_over:
            self.server.protocol.send_request(
                types.WINDOW_WORK_DONE_PROGRESS_CREATE, types.WorkDoneProgressCreateParams(token), begin
            )
        try:
            yield report
        finally:
            is_over = True
            if is_begun:
                send(kind="end", message=last_words)
