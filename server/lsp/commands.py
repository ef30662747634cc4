"""The commands that an editor can run. Each takes the URI of a file or folder first, which may be left out."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from lsprotocol import types

from tiebreak.capture.errors import Failure
from tiebreak.capture.site import Site
from tiebreak.cascade.text import counted
from tiebreak.server.fixing import plan_fixes
from tiebreak.server.inventory_file import create_inventory, update_inventory
from tiebreak.server.lsp import views
from tiebreak.server.lsp.client import INFO
from tiebreak.server.lsp.folder import Folder
from tiebreak.server.proposal import Proposal
from tiebreak.server.remote_sheets import download_sheet, map_sheet
from tiebreak.server.report.html import html_report
from tiebreak.server.sheet_split import Splitter


async def _record_baseline(folder: Folder, *_: Any) -> None:
    await folder.captures.record()


async def _capture(folder: Folder, *_: Any) -> None:
    await asyncio.wait([folder.captures.request(folder.tree(), is_save=True)])


async def _update_inventory(folder: Folder, *_: Any) -> None:
    path = folder.workspace.inventory_path
    write = update_inventory if path.exists() else create_inventory
    with folder.client.progress("Writing the inventory"):
        folder.client.show(INFO, await asyncio.to_thread(write, Site(folder.tree(), folder.workspace.options), path))


async def _record_shifts(folder: Folder, uri: str = "", page: str = "") -> None:
    page = page or folder.documents.path_of(uri) or ""
    if not page.lower().endswith((".html", ".htm")) and not folder.workspace.settings.origin:
        raise Failure("Open an HTML page first: its layout shifts are then recorded")
    with folder.client.progress("Recording layout shifts"):
        path = await folder.captures.with_browser(lambda: folder.reports.record(folder.captures.studio, page, None))
    [run] = folder.reports.read_file(str(path)).runs
    folder.read_reports()
    folder.client.show(INFO, f"Recorded {counted(len(run.shifts), 'layout shift')} on {page}, CLS {run.score:.4f}")


async def _show_changes(folder: Folder, uri: str = "", cause: int = 0) -> None:
    text = views.as_text([item for item in views.changes(folder) if item.get("id") == f"{uri}#{cause}"])
    can_show = folder.client.can("window.show_document.support")
    if can_show and (path := folder.workspace.cache.write_text("changes.txt", text)):
        folder.client.ask(types.WINDOW_SHOW_DOCUMENT, types.ShowDocumentParams(Path(path).as_uri()))
    else:
        folder.client.show(INFO, "\n".join(text.splitlines()[:40]))


async def _report(folder: Folder, *_: Any) -> str:
    async def work() -> str:
        return await html_report(await folder.captures.monitor.check(folder.tree()), folder.captures.studio)

    with folder.client.progress("Writing the report"):
        return await folder.captures.with_browser(work)


async def _download_sheet(folder: Folder, uri: str, url: str) -> None:
    folder.client.show(INFO, f"Saved {await asyncio.to_thread(download_sheet, folder.workspace.root, url)}")


async def _map_sheet(folder: Folder, uri: str, url: str, path: str) -> None:
    map_sheet(folder.workspace.root, url, path)


def _require_saved(folder: Folder) -> None:
    disk = folder.tree()
    for path, text in folder.documents.texts.items():
        if (saved := disk.read(path)) is not None and saved.splitlines() != text.removeprefix("\ufeff").splitlines():
            raise Failure(f"Save {path} first: the edits are made to the files on disk")


async def _carry_out(folder: Folder, proposal: Proposal) -> str:
    with folder.client.progress("Proving that nothing changes") as report:
        return await folder.captures.with_browser(
            lambda: proposal.carry_out(folder.workspace, folder.captures.studio, report, lambda: _require_saved(folder))
        )


async def _fix(folder: Folder, *_: Any) -> None:
    _require_saved(folder)
    with folder.client.progress("Finding the safe fixes"):
        fixes = await asyncio.to_thread(plan_fixes, folder.workspace, lambda path: True)
    summary = fixes.summary(is_done=True)
    proof = await _carry_out(folder, fixes.proposal) if fixes.proposal.texts else ""
    folder.client.show(INFO, f"{summary} {proof}".strip())


async def _split(folder: Folder, uri: str = "", *lines: int) -> None:
    if not lines or not all(isinstance(each, int) for each in lines):
        raise Failure("tiebreak.split takes a sheet's URI, and the first line of each new part")
    _require_saved(folder)
    path = folder.documents.path_of(uri) or uri
    plan = await asyncio.to_thread(lambda: Splitter(folder.workspace, path).plan(lines))
    folder.client.show(INFO, f"Split {plan.summary} {await _carry_out(folder, plan.proposal)}")
    if folder.client.can("window.show_document.support"):
        shown = types.ShowDocumentParams(folder.documents.uri_of(plan.parts[-1]), take_focus=True)
        folder.client.ask(types.WINDOW_SHOW_DOCUMENT, shown)


COMMANDS: dict[str, Callable[..., Awaitable[object]]] = {
    "tiebreak.recordBaseline": _record_baseline,
    "tiebreak.capture": _capture,
    "tiebreak.updateInventory": _update_inventory,
    "tiebreak.recordShifts": _record_shifts,
    "tiebreak.showChanges": _show_changes,
    "tiebreak.report": _report,
    "tiebreak.downloadSheet": _download_sheet,
    "tiebreak.mapSheet": _map_sheet,
    "tiebreak.fix": _fix,
    "tiebreak.split": _split,
}
