"""Connects LSP methods to the folders that answer them."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any

from lsprotocol import types
from msgspec import Raw, json
from pygls import uris
from pygls.lsp.server import LanguageServer

from tiebreak.capture.errors import Failure
from tiebreak.cascade.text import Span
from tiebreak.server import __version__
from tiebreak.server.lsp import actions, navigation, views
from tiebreak.server.lsp.client import ERROR, Client, Protocol
from tiebreak.server.lsp.commands import COMMANDS
from tiebreak.server.lsp.folder import Folder
from tiebreak.server.lsp.hover import hover
from tiebreak.server.lsp.refactoring import KINDS
from tiebreak.server.lsp.transport import serve_on_stdio


class Server:
    def __init__(self, use_cache: bool) -> None:
        self.lsp = LanguageServer("tiebreak", __version__, protocol_cls=Protocol)
        self.client, self.use_cache = Client(self.lsp), use_cache
        self.folders: list[Folder] = []
        self.has_workspace = self.is_shut_down = False
        notifications: dict[str, Callable[[Any], object]] = {
            types.INITIALIZE: self.initialize,
            types.INITIALIZED: self.initialized,
            types.TEXT_DOCUMENT_DID_OPEN: self.did_open,
            types.TEXT_DOCUMENT_DID_CHANGE: self.did_change,
            types.TEXT_DOCUMENT_DID_CLOSE: self.did_close,
            types.TEXT_DOCUMENT_DID_SAVE: self.did_save,
            types.WORKSPACE_DID_CHANGE_WATCHED_FILES: self.did_change_files,
            types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: self.did_change_folders,
            types.WORKSPACE_DID_CHANGE_CONFIGURATION: self.did_change_configuration,
        }
        for method, handler in notifications.items():
            self.lsp.feature(method)(self._plainly(handler))
        self._request(types.SHUTDOWN, self.shutdown)
        self._request(types.TEXT_DOCUMENT_HOVER, self._at(hover))
        self._request(
            types.TEXT_DOCUMENT_DEFINITION, self._at(lambda folder, span: navigation.locations(folder, span, False))
        )
        self._request(types.TEXT_DOCUMENT_REFERENCES, self.references)
        self._request(types.TEXT_DOCUMENT_CODE_ACTION, self.code_action, types.CodeActionOptions(KINDS))
        self._request(types.TEXT_DOCUMENT_CODE_LENS, self.code_lens, types.CodeLensOptions())
        self._request(types.TEXT_DOCUMENT_DIAGNOSTIC, self.diagnostic, types.DiagnosticOptions(True, False, "tiebreak"))
        self._request("tiebreak/changes", self.changes)
        self._request("tiebreak/loadOrder", self.load_order)
        for name, command in COMMANDS.items():
            self.lsp.command(name)(self._command(command))

    @staticmethod
    def _plainly(handler: Callable[[Any], object]) -> Callable[[Any], None]:
        def call(params: Any) -> None:  # pygls sets attributes on a handler, which a bound method refuses
            handler(params)

        return call

    def _request(self, method: str, handler: Callable[[Any], Awaitable[object]], options: object = None) -> None:
        async def answer(params: Any) -> Raw:
            return Raw(json.encode(await handler(params)))

        self.lsp.feature(method, options)(answer)

    def _command(self, command: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
        async def run(*arguments: Any) -> object:
            found = self.find(arguments[0]) if arguments and isinstance(arguments[0], str) else None
            try:
                if not self.client.preferences.trusted:
                    raise Failure("This folder is not trusted, so it gets static findings only")
                results = [await command(folder, *arguments) for folder in ([found[0]] if found else self.folders)]
            except Failure as failure:
                self.client.show(ERROR, str(failure))
                return None
            return next(iter(results), None)

        return run

    def find(self, uri: str) -> tuple[Folder, str] | None:
        """The innermost folder that holds a file, and the file's path in it."""
        folders = sorted(self.folders, key=lambda folder: -len(folder.root))
        return next(((folder, path) for folder in folders if (path := folder.documents.path_of(uri))), None)

    def _span(self, params: Any, whole_lines: types.Range | None = None) -> tuple[Folder, Span] | None:
        if (found := self.find(params.text_document.uri)) is None:
            return None
        folder, path = found
        text = folder.documents.texts[path] if path in folder.documents.texts else folder.tree().read(path) or ""
        ends = (whole_lines.start, whole_lines.end) if whole_lines else (params.position, params.position)
        start, end = (folder.documents.offset(path, text, position) for position in ends)
        if whole_lines and text.find("\n", end, end + 300) >= 0:  # unless they are minified
            start, end = max(text.rfind("\n", 0, start) + 1, start - 300), text.find("\n", end)
        return folder, Span(path, start, end)

    def _at(self, feature: Callable[[Folder, Span], Awaitable[object]]) -> Callable[[Any], Awaitable[object]]:
        async def answer(params: Any) -> object:
            return await feature(*found) if (found := self._span(params)) else None

        return answer

    def _add_folder(self, uri: str) -> list[Folder]:
        path = uris.to_fs_path(uri)
        added = [Folder(self.client, path, uri, self.use_cache)] if path and os.path.isdir(path) else []
        added = [folder for folder in added if all(folder.root != other.root for other in self.folders)]
        self.folders += added
        return added

    def initialize(self, params: types.InitializeParams) -> None:
        self.client.meet(params)
        named = [folder.uri for folder in params.workspace_folders or ()] or [self.lsp.workspace.root_uri or ""]
        for uri in filter(None, named):
            self.has_workspace = True
            self._add_folder(uri)

    def initialized(self, _: object) -> None:
        for folder in self.folders:
            folder.start()

    async def shutdown(self, _: object) -> None:
        self.is_shut_down = True
        await asyncio.gather(*(folder.stop() for folder in self.folders))

    def did_change_folders(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        removed = {uris.to_fs_path(each.uri) for each in params.event.removed}
        for folder in [folder for folder in self.folders if folder.opened_as in removed]:
            self.folders.remove(folder)
            folder.publisher.clear()
            self.client.spawn(folder.stop())
        for folder in (folder for each in params.event.added for folder in self._add_folder(each.uri)):
            folder.start()

    def did_change_configuration(self, params: types.DidChangeConfigurationParams) -> None:
        before = self.client.preferences
        section = params.settings.get("tiebreak") if isinstance(params.settings, dict) else None
        if isinstance(section, dict):  # a workspace's settings can hold any key, and must not grant it trust
            self.client.configure({name: value for name, value in section.items() if name != "trusted"})
        for folder in self.folders if self.client.preferences.browser != before.browser else ():
            if folder.captures.outcome or folder.captures.failure:
                folder.captures.request(folder.tree(), is_save=False)

    def did_change_files(self, params: types.DidChangeWatchedFilesParams) -> None:
        for folder, path in filter(None, (self.find(change.uri) for change in params.changes)):
            folder.changed_on_disk({os.path.join(folder.root, path)})

    def did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        uri = params.text_document.uri
        if not self.has_workspace and uri.lower().endswith(".css") and not self.find(uri):  # a file opened by itself
            for folder in self._add_folder(uri.rpartition("/")[0]):
                folder.start()
        for folder, path in filter(None, [self.find(uri)]):
            folder.publisher.opening(path, uri)
            folder.documents.open(path, uri, params.text_document.text)
            folder.edited(path)

    def did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        for folder, path in filter(None, [self.find(params.text_document.uri)]):
            for change in params.content_changes if path in folder.documents.texts else ():
                folder.documents.change(path, change)
                folder.edited(path)

    def did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        for folder, path in filter(None, [self.find(params.text_document.uri)]):
            folder.documents.texts.pop(path, None)
            folder.publisher.closed(path)
            folder.edited(path, is_typed=False)

    def did_save(self, params: types.DidSaveTextDocumentParams) -> None:
        for folder, path in filter(None, [self.find(params.text_document.uri)]):
            folder.saved(path)

    async def diagnostic(self, params: types.DocumentDiagnosticParams) -> object:
        if (found := self.find(params.text_document.uri)) is None:
            return {"kind": "full", "items": []}
        await found[0].analyst.settled(cached_will_do=True)
        return found[0].publisher.pull(found[1], params.previous_result_id)

    async def references(self, params: types.ReferenceParams) -> object:
        found = self._span(params)
        return await navigation.locations(*found, True, params.context.include_declaration) if found else None

    async def code_action(self, params: types.CodeActionParams) -> object:
        found, context = self._span(params, params.range), params.context
        only = context.only and [str(getattr(kind, "value", kind)) for kind in context.only]
        is_asked = context.trigger_kind != types.CodeActionTriggerKind.Automatic
        return await actions.code_actions(*found, only, is_asked) if found else []

    async def code_lens(self, params: types.CodeLensParams) -> object:
        return actions.code_lenses(*found) if (found := self.find(params.text_document.uri)) else []

    async def changes(self, _: object) -> object:
        return [item for folder in self.folders for item in views.changes(folder)]

    async def load_order(self, _: object) -> object:
        return [item for folder in self.folders for item in await views.load_order(folder)]


def serve(use_cache: bool) -> bool:
    server = Server(use_cache)
    serve_on_stdio(server.lsp)
    return server.is_shut_down
