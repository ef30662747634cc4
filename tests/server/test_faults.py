import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from tests.support.lsp import Editor
from tests.support.processes import Gate, alive, browsers
from tests.support.projects import TIEBREAK, commit, edit, git, tiebreak, write

SHEET, BASELINE = "css/components.css", "tests/css_snapshot/baseline.json"
OLD, NEW = "border-radius: var(--radius)", "border-radius: 3px"


@pytest.fixture
def shop(shop, monkeypatch):
    """With a baseline and a commit. Afterwards no temporary file may be left, in it or elsewhere."""
    with tempfile.TemporaryDirectory() as scratch:  # short, for the sake of Chromium's sockets
        monkeypatch.setenv("TMPDIR", scratch)
        tiebreak("snapshot", "--write-baseline", cwd=shop)
        commit(shop)
        yield shop
        assert os.listdir(scratch) == []
    assert git(shop, "ls-files", "--others") == ""


@pytest.fixture
def gate(shop, monkeypatch):
    return Gate(shop, monkeypatch)


def start(*arguments, cwd):
    return subprocess.Popen([*TIEBREAK, *arguments], cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def test_a_browser_killed_during_a_capture_is_replaced(shop):
    with Editor(shop) as editor:
        editor.open(SHEET)
        editor.first_capture()
        editor.type(SHEET, OLD, NEW)
        doomed = browsers(editor.process.pid)

        def save_and_kill():
            for each in doomed:
                each.suspend()
            editor.save(SHEET)
            editor.wait(lambda: editor.said("tiebreak/status"))
            time.sleep(0.3)
            assert [each["state"] for each in editor.said("tiebreak/status")] == ["capturing"]
            for each in doomed:
                each.kill()

        assert editor.capture_after(save_and_kill)["changed"] == 3
        started = psutil.Process(editor.process.pid).children(recursive=True)
    assert alive([*doomed, *started]) == []


@pytest.mark.parametrize("delay", [0, 0.15, 0.4])
def test_a_server_killed_during_a_re_record_leaves_a_whole_baseline_and_no_process(shop, delay):
    before = (shop / BASELINE).read_text()
    with Editor(shop) as editor:
        editor.first_capture()
        editor.capture_after(lambda: edit(shop / SHEET, OLD, NEW))
        started = psutil.Process(editor.process.pid).children(recursive=True)
        editor.start_request("workspace/executeCommand", {"command": "tiebreak.recordBaseline"})
        editor.wait(lambda: editor.said("tiebreak/status")[-1]["message"] == "Recording the baseline")
        time.sleep(delay)
        editor.process.kill()
        editor.process.wait()
    assert alive(started) == []
    tiebreak("snapshot", cwd=shop, status=int((shop / BASELINE).read_text() == before))


def cut_short(cache):
    for path in filter(Path.is_file, cache.rglob("*")):
        path.write_bytes(path.read_bytes()[:-20])


def unwritable(cache):  # a file in its place, since permissions do not stop root
    shutil.rmtree(cache)
    cache.write_text("")


@pytest.mark.parametrize("damage", [cut_short, unwritable])
def test_a_damaged_cache_changes_no_answer(shop, damage):
    edit(shop / SHEET, OLD, NEW)
    answers = [tiebreak(command, cwd=shop, status=1).stdout for command in ("check", "snapshot")]
    damage(Path(os.environ["TIEBREAK_CACHE_DIR"]))
    assert [tiebreak(command, cwd=shop, status=1).stdout for command in ("check", "snapshot")] == answers
    with Editor(shop, {"window": {"showDocument": {"support": True}}}) as editor:
        assert editor.first_capture()["changed"] == 3
        editor.run("tiebreak.showChanges", editor.uri(SHEET), 0)
        shown = editor.wait(lambda: editor.said("window/showDocument") or editor.said("window/showMessage"))[0]
        assert "article.card" in (shown.get("message") or Path(shown["uri"].removeprefix("file://")).read_text())


def test_the_editor_and_the_command_line_record_at_once(shop):
    with Editor(shop) as editor:
        editor.first_capture()
        editor.capture_after(lambda: edit(shop / SHEET, OLD, NEW))
        commands = [start("snapshot", "--write-baseline", cwd=shop), start("check", cwd=shop)]
        while commands[0].poll() is None:
            editor.run("tiebreak.recordBaseline")
            json.loads((shop / BASELINE).read_text())
        assert [each.wait() for each in commands] == [0, 1]
        tiebreak("snapshot", cwd=shop)
        editor.capture_after(lambda: edit(shop / SHEET, NEW, OLD))
        editor.sees(SHEET, "style-drift")
        tiebreak("snapshot", "--write-baseline", cwd=shop)
        editor.sees_no(SHEET, "style-drift")


def branch(shop):
    """Leaves a change checked out, on a branch."""
    git(shop, "checkout", "-qb", "other")
    edit(shop / SHEET, OLD, NEW)
    git(shop, "commit", "-qam", "Change")


@pytest.mark.parametrize("command", ["snapshot", "snapshot --write-baseline", "snapshot --variants phone", "diff"])
def test_a_command_gives_no_result_for_a_branch_that_was_left_meanwhile(shop, gate, command):
    branch(shop)
    gate.close()
    process = start(*command.split(), cwd=shop)
    gate.wait_for_browser()
    time.sleep(0.5)
    git(shop, "checkout", "-q", "-")
    gate.open()
    assert f"{SHEET} changed during the capture" in process.communicate()[0].decode()
    assert process.returncode == 2
    assert git(shop, "status", "--short") == ""


def test_a_file_that_the_capture_does_not_use_may_change_meanwhile(shop, gate):
    gate.close()
    process = start("snapshot", cwd=shop)
    gate.wait_for_browser()
    time.sleep(0.5)
    (shop / "shop.js").write_text("")
    gate.open()
    assert "Matches the baseline" in process.communicate()[0].decode()


@pytest.mark.parametrize("on_save", [True, False])
def test_the_editor_shows_nothing_for_a_branch_that_was_left_meanwhile(shop, gate, on_save):
    branch(shop)
    gate.close()
    with Editor(shop, options={"captureOnSave": on_save}) as editor:
        if not on_save:
            editor.start_request("workspace/executeCommand", {"command": "tiebreak.capture"})
        gate.wait_for_browser()
        time.sleep(0.5)
        git(shop, "checkout", "-q", "-")
        time.sleep(0.5)
        gate.open()
        assert editor.first_capture()["message"].startswith("No change against the baseline")


def test_drift_is_withdrawn_when_files_change_and_no_capture_follows(shop):
    edit(shop / SHEET, OLD, NEW)
    with Editor(shop, options={"captureOnSave": False}) as editor:
        editor.run("tiebreak.capture")
        editor.sees(SHEET, "style-drift")
        status = editor.capture_after(lambda: edit(shop / "css/tokens.css", "14px", "3px"))
        assert status["message"] == "Files have changed since the last capture"
        editor.sees_no(SHEET, "style-drift")


def test_a_cancelled_re_record_writes_nothing_and_leaves_the_drift_on_show(shop, gate):
    edit(shop / SHEET, OLD, NEW)
    before = (shop / BASELINE).read_text()
    gate.close()
    with Editor(shop, options={"captureOnSave": False}) as editor:
        number = editor.start_request("workspace/executeCommand", {"command": "tiebreak.recordBaseline"})
        gate.wait_for_browser()
        editor.notify("$/cancelRequest", {"id": number})
        assert editor.wait(lambda: editor.answers.get(number))["error"]["code"] == -32800
        gate.open()
        assert editor.first_capture()["changed"] == 3
    assert (shop / BASELINE).read_text() == before


def test_output_is_whole_after_a_suspension_in_the_middle_of_a_write(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    write(tmp_path, {"a.css": "".join(f".a{n} {{ top: 0; top: 1px }}\n" for n in range(2000))})
    with start("check", "--format", "json", cwd=tmp_path) as process:
        first, job = process.stdout.read(1), psutil.Process(process.pid)  # the rest is more than a pipe holds
        job.suspend()
        while job.status() != psutil.STATUS_STOPPED:
            time.sleep(0.01)
        job.resume()
        assert len(json.loads(first + process.stdout.read())["findings"]) == 2000
