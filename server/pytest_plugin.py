"""Fixtures for the snapshot check and for layout shifts. Loaded with every pytest run, so it imports little."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tiebreak.capture.shifts.recorder import AsyncRecorder, Recorder


@pytest.fixture
def css_snapshot(pytestconfig: pytest.Config) -> Callable[..., None]:
    """Call it to fail the test unless computed styles match the baseline."""

    def check(root: Any = None, *, origin: str | None = None) -> None:
        __tracebackhide__ = True
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        from tiebreak.capture.errors import Failure
        from tiebreak.server.root import find_root
        from tiebreak.server.snapshot_check import check_snapshot
        from tiebreak.server.workspace import Workspace

        try:
            workspace = Workspace(find_root(str(root or pytestconfig.rootpath)))
            with ThreadPoolExecutor(1) as thread:  # the test's own thread may be running a loop, or Playwright
                _, lines = thread.submit(asyncio.run, check_snapshot(workspace, origin, None)).result()
        except Failure as failure:
            lines = [str(failure)]
        if lines:
            pytest.fail("\n".join(lines), pytrace=False)

    return check


@pytest.fixture
def layout_shifts(request: pytest.FixtureRequest) -> Iterator[Callable[[Any], "Recorder | AsyncRecorder"]]:
    """Call it with a Playwright page, sync or async, for a recorder whose report the editor picks up."""
    from inspect import iscoroutinefunction
    from pathlib import Path

    from tiebreak.capture.shifts.readers.objects import TestName
    from tiebreak.capture.shifts.recorder import AsyncRecorder, Recorder
    from tiebreak.server.root import find_root
    from tiebreak.server.shift_reports import recording_path

    file, line, _ = request.node.location
    test = TestName(request.node.name, str(request.config.rootpath / file), (line or 0) + 1)
    root = Path(find_root(str(request.config.rootpath)))
    made: list[Recorder | AsyncRecorder] = []

    def recorder(page: Any) -> Recorder | AsyncRecorder:
        path = recording_path(root, request.node.nodeid + f"-{len(made) + 1}" * bool(made))
        made.append((AsyncRecorder if iscoroutinefunction(page.evaluate) else Recorder)(page, path, test))
        return made[-1]

    yield recorder
    for each in made:
        each.cancel()
