"""One workspace folder: routes edits, saves and changes on disk to the analysis, the captures and the reports."""

import asyncio
import os
from collections.abc import Iterable

from tiebreak.capture.errors import Failure
from tiebreak.capture.tree import SOURCE_SUFFIXES, DiskTree, Tree
from tiebreak.cascade.findings import Finding
from tiebreak.server.lsp.analyst import Analyst
from tiebreak.server.lsp.captures import Captures
from tiebreak.server.lsp.client import ERROR, Client
from tiebreak.server.lsp.diagnostics import Encoded, Publisher, encode
from tiebreak.server.lsp.documents import Documents
from tiebreak.server.lsp.ledger import Ledger
from tiebreak.server.lsp.tracking import Tracked
from tiebreak.server.lsp.watching import Watcher
from tiebreak.server.root import SETTINGS_FILES, find_root
from tiebreak.server.settings import Settings
from tiebreak.server.shift_reports import ShiftReports
from tiebreak.server.workspace import Workspace


class Folder:
    def __init__(self, client: Client, opened_as: str, uri: str, use_cache: bool) -> None:
        self.client, self.opened_as, self.use_cache = client, opened_as, use_cache
        self.root = find_root(opened_as)
        self.documents = Documents(client, self.root, uri)
        self.publisher = Publisher(self.documents)
        self.slow = {"drift": Tracked(), "shifts": Tracked()}
        self._watcher = Watcher(self.changed_on_disk, self._look_again)
        self._reading: asyncio.Task[None] | None = None
        self._must_read = False
        self._known_count = 0
        self._moved: set[str] = set()  # slow findings that typing has moved, to publish with the next static ones
        self._load(None)

    def _load(self, opened: Tree | None) -> None:
        self._problem = ""
        try:
            self.workspace = Workspace(self.root, self.use_cache)
        except Failure as failure:
            self._problem = f"{failure}. Default settings are in use until this is corrected."
            self.workspace = Workspace(self.root, False, Settings())
        tree = self.workspace.tree()
        frozen = tree.frozen()
        self._ledger = Ledger(self.workspace, tree)
        self.analyst = Analyst(self.workspace, self.documents, tree, self._publish_static)
        self.captures = Captures(
            self.workspace, self.documents, opened or Tree(frozen.texts, behind=self.tree()), self._publish_drift
        )
        self.reports = ShiftReports(self.workspace, self.tree())

    def start(self, is_reload: bool = False) -> None:
        if self._problem:
            self.client.show(ERROR, self._problem)
        self.analyst.note(set(), must_list=True)
        self.captures.status(
            "ready", "Ready" if self.client.preferences.trusted else "Untrusted folder: static findings only"
        )
        if self._captures_by_itself and self.workspace.inventory_path.exists():
            if is_reload:
                self.captures.request(self.tree(), is_save=False)
            else:
                self.captures.warm_up(self.analyst.settled)
        self.client.spawn(self._watch())

    async def stop(self) -> None:
        self._watcher.stop()
        self.analyst.stop()
        await self.captures.stop()

    @property
    def _captures_by_itself(self) -> bool:
        return self.client.preferences.trusted and self.client.preferences.capture_on_save

    def tree(self) -> DiskTree:
        """The files on disk now."""
        return self.workspace.tree(self._ledger.listing)

    def findings_in(self, path: str) -> Iterable[tuple[Finding, Tracked]]:
        return ((each, group) for group in self.slow.values() for each in group.findings if each.span.file == path)

    def edited(self, path: str, is_typed: bool = True) -> None:
        """A document was opened, typed in or closed."""
        text = self.documents.texts.get(path)
        for name, group in self.slow.items():
            if path in group.texts and group.follow(path, self.tree().read(path) or "" if text is None else text):
                self._moved.add(name)
        self.analyst.note({path}, is_typed)

    def _publish_static(self, encoded: Encoded, typed: set[str]) -> None:
        moved, self._moved = self._moved, set()
        self.publisher.set({"static": encoded, **{name: self._encoded(name) for name in moved}}, typed)
        if len(self.analyst.tree.stamps) != self._known_count:  # a link may lead into a folder that is ignored
            self._known_count = len(self.analyst.tree.stamps)
            self.client.spawn(self._watch())

    def _encoded(self, name: str) -> Encoded:
        return encode(self.slow[name].findings, self.documents, self.slow[name].text)

    def _publish_slow(self, name: str, tracked: Tracked) -> None:
        for path, text in self.documents.texts.items():
            tracked.follow(path, text)
        self.slow[name] = tracked
        self.publisher.set({name: self._encoded(name)})

    def _publish_drift(self, tracked: Tracked) -> None:
        self._publish_slow("drift", tracked)
        if self.client.can("workspace.code_lens.refresh_support"):
            self.client.ask("workspace/codeLens/refresh")

    def saved(self, path: str) -> None:
        self.changed_on_disk({os.path.join(self.root, path)}, is_save=True)

    def _look_again(self) -> None:
        self.changed_on_disk(self._ledger.files())
        self.read_reports()

    def changed_on_disk(self, absolute: set[str], is_save: bool = False) -> None:
        news = self._ledger.notice(absolute, self.analyst.tree.stamps, is_save)
        if not news.files.isdisjoint((*SETTINGS_FILES, self.workspace.settings.accepted)):
            self.client.spawn(self._reload())
            return
        if news.must_list:
            self._ledger.take_listing(self.workspace.tree())
            self.client.spawn(self._watch())
            self.analyst.note(set(), must_list=True)
        sources = news.files - self._ledger.references
        for path in sources - self.documents.texts.keys():
            self.edited(path, is_typed=False)
        if news.may_be_report or (sources and self.slow["shifts"].findings):
            self.read_reports()
        if self._is_worth_capturing(news.files):
            if self._captures_by_itself:
                self.captures.request(self.tree(), is_save)
            else:
                self.captures.forget()

    def _is_worth_capturing(self, changed: set[str]) -> bool:
        """A project with no inventory starts a browser only once a sheet or a page changes."""
        settings = self.workspace.settings
        is_style = any(path.lower().endswith((".css", ".html", ".htm")) for path in changed)
        is_active = self.captures.outcome is not None or self.workspace.inventory_path.exists()
        is_used = any(path in self._ledger.references or path.lower().endswith(SOURCE_SUFFIXES) for path in changed)
        is_own_record = changed <= {settings.inventory, settings.baseline} and self.captures.monitor.is_up_to_date
        return (is_style or (is_active and is_used)) and not is_own_record

    async def _reload(self) -> None:
        captures = self.captures
        self.analyst.stop()
        self._load(captures.monitor.opened)
        self._publish_drift(Tracked())
        self.start(is_reload=True)
        self.read_reports()
        await captures.stop()

    async def _watch(self) -> None:
        reports = set(map(os.path.normpath, self.reports.folders))
        await self._watcher.watch(self._ledger.watched(list(self.analyst.tree.stamps)) | reports)

    def read_reports(self) -> None:
        self._must_read = True
        if self._reading is None or self._reading.done():
            self._reading = self.client.spawn(self._read_reports())

    async def _read_reports(self) -> None:
        def read(reports: ShiftReports, walked: list[str]) -> Tracked:
            return Tracked(reports.findings(reports.current(walked)), reports.sources.text)

        while self._must_read:
            self._must_read = False
            self.reports.use(self.tree())
            self._publish_slow("shifts", await asyncio.to_thread(read, self.reports, self._ledger.folders))
            self.client.spawn(self._watch())
