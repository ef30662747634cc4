"""The server and the command in Windows's Python, under Wine. Playwright's driver does not start there."""

import json
import os
import shutil
import subprocess
from urllib.parse import quote

import pytest

from tests.support.lsp import Editor
from tests.support.projects import ROOT, write

pytestmark = pytest.mark.windows
PYTHON = ["wine", str(ROOT / ".tools/windows/python.exe")]
PROJECT = {
    "index.html": "<!doctype html>\r\n<link rel=stylesheet href=css/a.css><link rel=stylesheet href=CSS\\B.css><p class='a b'>",
    "css/a.css": ".a {\r\n  top: 1px;\r\n}\r\n",
    "css/b.css": ".b { top: 2px }",
}


@pytest.fixture(scope="module", autouse=True)
def wine():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WINEPREFIX", str(ROOT / ".tools/wine"))
        patch.setenv("WINEDEBUG", "-all")
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(["wine", "winecfg", "-v", "win10"], check=True, **quiet)
        yield


def python(*arguments, cwd):
    result = subprocess.run([*PYTHON, *arguments], cwd=cwd, input="", capture_output=True, encoding="utf-8")
    assert "Traceback" not in result.stderr, result.stderr
    return result.stdout


@pytest.mark.parametrize("drive", ["z%3A", "Z:"], ids=["as VS Code writes it", "as Neovim writes it"])
def test_every_uri_is_spelled_as_the_editor_spells_its_folder(tmp_path, drive):
    class WindowsEditor(Editor):
        def uri_for(self, path):
            return f"file:///{drive}{quote(str(path))}"

    root = write(tmp_path / "My Café #1", PROJECT)
    with WindowsEditor(
        root,
        options={"captureOnSave": False},
        command=[*PYTHON, "-m", "tiebreak.server", "lsp"],
        stderr=subprocess.DEVNULL,
    ) as editor:
        [tie] = editor.sees("css/a.css", "order-sensitive")
        assert tie["range"]["start"] == {"line": 1, "character": 2}
        assert tie["relatedInformation"][0]["location"]["uri"] == editor.uri("css/b.css")
        editor.open("css/b.css")
        editor.type("css/b.css", "2px", "1px")
        editor.sees_no("css/a.css", "order-sensitive")
        assert "wins" in editor.hover("css/b.css", "top")
        write(root, {"css/new one.css": ".c { top: 0 } .c { top: 1px }"})
        editor.sees("css/new one.css", "dead-declaration")
        os.remove(root / "css/new one.css")
        editor.sees_no("css/new one.css", "dead-declaration")
        assert all(uri.startswith(editor.uri("")) for uri in editor.pushed)


def test_check_gives_forward_slashes_even_from_another_drive(tmp_path):
    write(tmp_path, PROJECT)
    check, drive_c = (
        ["-m", "tiebreak.server", "check", f"Z:{tmp_path}".replace("/", "\\")],
        ROOT / ".tools/wine/drive_c",
    )
    [finding] = json.loads(python(*check, "--format", "json", cwd=tmp_path))["findings"]
    assert (finding["file"], finding["related"][0]["file"]) == ("css/a.css", "css/b.css")
    assert python(*check, "--format", "github", cwd=drive_c).startswith("::warning file=css/a.css,line=2")


def test_a_project_cannot_supply_a_program_or_name_another_drive(tmp_path):
    write(tmp_path, {"index.html": '<!doctype html>{% include "C:\\windows\\win.ini" %}'})
    for name in ("git.exe", "chrome.exe"):
        shutil.copy(PYTHON[1], tmp_path / name)
    script = """
from pathlib import Path
from tiebreak.capture.browser import find_browser
from tiebreak.capture.git import commit_of
from tiebreak.server.workspace import Workspace
workspace = Workspace(str(Path.cwd()))
workspace.analyse(tree := workspace.tree())
print(find_browser(), [path for path in tree.stamps if ":" in path])
try: commit_of(Path.cwd(), "HEAD")
except Exception as error: print(error)
"""
    assert python("-c", script, cwd=tmp_path).splitlines() == [
        "None []",
        "HEAD is not a git revision here (git is not installed)",
    ]
