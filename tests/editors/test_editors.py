"""The built extension in real VS Code, and the documented set-ups in real Neovim and Helix."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pexpect
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.projects import ROOT, commit, edit, tiebreak, write
from tests.support.servers import serving
from tiebreak.capture.browser import find_browser

pytestmark = [pytest.mark.editor, pytest.mark.timeout(600)]
EDITORS, OWN_BIN = ROOT / ".tools/editors/bin", str(Path(sys.executable).parent)
SETTINGS = {
    "workbench.colorTheme": "Default Light Modern",
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.fontSize": 15,
    "security.workspace.trust.startupPrompt": "never",
    "files.autoSave": "off",
    "editor.quickSuggestions": {"other": "off"},
}


def configure(tmp_path, settings):
    files = {
        "data/User/settings.json": SETTINGS,
        "data/Machine/settings.json": settings,
        "config.yaml": {"auth": "none"},
    }
    write(tmp_path, {name: json.dumps(content) for name, content in files.items()})


@pytest.fixture
def code(shop, tmp_path):
    tiebreak("snapshot", "--write-baseline", cwd=shop)
    configure(tmp_path, {})
    yield from vs_code(shop, tmp_path, "--disable-workspace-trust")


@pytest.fixture
def bare_code(shop, tmp_path):
    """With no Python, and a folder that is not trusted yet."""
    configure(tmp_path, {"tiebreak.python": "missing"})
    write(shop, {".vscode/settings.json": json.dumps({"tiebreak.path": f"{OWN_BIN}/tiebreak"})})
    yield from vs_code(shop, tmp_path)


@pytest.fixture
def browserless_server(tmp_path):
    """A `tiebreak` that finds no browser, and whose download comes from a server here: a launcher of the real one."""
    with sync_playwright() as playwright:
        session = playwright.chromium.launch(executable_path=find_browser()).new_browser_cdp_session()
        browser = psutil.Process(session.send("SystemInfo.getProcessInfo")["processInfo"][0]["id"]).exe()
    with ZipFile(archive := BytesIO(), "w") as zipped:
        for folder in ("chrome-headless-shell-linux64", "chrome-headless-shell-linux-arm64"):
            zipped.writestr(f"{folder}/chrome-headless-shell", f'#!/bin/sh\nexec "{browser}" "$@"\n')
        zipped.writestr("ffmpeg-linux", "")

    class Downloads(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(archive.getvalue())))
            self.end_headers()
            self.wfile.write(archive.getvalue())

    with serving(Downloads) as url:
        variables = f"PLAYWRIGHT_DOWNLOAD_HOST={url} HOME={tmp_path} PATH={OWN_BIN}"
        write(tmp_path, {"tiebreak": f'#!/bin/sh\nexec env -i {variables} tiebreak "$@"\n'})
        (tmp_path / "tiebreak").chmod(0o755)
        yield tmp_path / "tiebreak"


def vs_code(shop, tmp_path, *flags):
    """VS Code with the shop open. No `tiebreak` is on its PATH, so the extension must set up its own."""
    path = os.pathsep.join([str(EDITORS), *(each for each in os.environ["PATH"].split(os.pathsep) if each != OWN_BIN)])
    environment = os.environ | {"PATH": path, "EXTENSIONS_GALLERY": "{}"}
    command = [EDITORS / "code-server", "--config", tmp_path / "config.yaml", "--user-data-dir", tmp_path / "data"]
    command += ["--extensions-dir", tmp_path / "extensions"]
    subprocess.run([*command, "--install-extension", ROOT / "vscode-client/tiebreak.vsix"], check=True, env=environment)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    flags += ("--disable-telemetry", "--disable-update-check", "--bind-addr", "{}:{}".format(*address))
    server = psutil.Popen([*command, *flags], env=environment)
    try:
        for _ in range(300):
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    break
            time.sleep(0.1)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=find_browser()).new_page(
                viewport={"width": 1280, "height": 720}
            )
            page.context.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
            page.goto("http://{}:{}/?folder={}".format(*address, shop))
            expect.set_options(timeout=30_000)
            yield page
            page.screenshot(path=tmp_path / "last.png")
    finally:
        for process in [*server.children(recursive=True), server]:
            subprocess.run(["kill", str(process.pid)], check=False, capture_output=True)


def choose(page, text, row):
    page.keyboard.press("F1")
    page.locator(".quick-input-box input").fill(text)
    expect(page.locator(".quick-input-list .monaco-list-row.focused")).to_contain_text(row)
    page.keyboard.press("Enter")
    expect(page.locator(".quick-input-widget")).to_be_hidden()


def go_to(page, file, line, column):
    choose(page, f"{file}:{line}:{column}", file)
    expect(page.locator(".statusbar")).to_contain_text(f"Ln {line}, Col {column}")


def hover_shows(page, text):
    """A hover holds the diagnostics of the moment it opened, so it is opened again if they were late."""
    for is_last in (False, False, True):
        choose(page, ">Show or Focus Hover", "Show or Focus Hover")
        with suppress(*[] if is_last else [AssertionError]):
            return expect(page.locator(".monaco-hover:visible")).to_contain_text(text, timeout=5000)
        page.keyboard.press("Escape")
    return None


def photograph(page, name):
    if folder := os.environ.get("TIEBREAK_SCREENSHOTS"):
        page.wait_for_timeout(600)
        page.screenshot(path=f"{folder}/{name}.png")


def test_vs_code(code, shop):
    status = code.locator(".statusbar")
    expect(status).to_contain_text("Tiebreak: no change", timeout=400_000)
    choose(code, ">Notifications: Clear All", "Clear All")
    go_to(code, "components.css", 30, 5)
    expect(code.locator(".squiggly-warning")).to_have_count(1)
    hover_shows(code, "only because sale.css loads after components.css")
    photograph(code, "tie")

    go_to(code, "components.css", 13, 18)
    code.keyboard.press("Shift+End")
    code.keyboard.type("2px;")
    code.keyboard.press("Control+s")
    expect(status).to_contain_text("Tiebreak: 3 elements changed")
    code.locator(".codelens-decoration a", has_text="3 elements changed").click()
    sidebar = code.locator(".sidebar")
    expect(sidebar).to_contain_text("article.card")
    expect(sidebar).to_contain_text("1. css/tokens.css")
    go_to(code, "components.css", 13, 5)
    hover_shows(code, "14px → 2px on 3 elements")
    photograph(code, "drift")
    go_to(code, "components.css", 10, 3)
    hover_shows(code, re.compile(r"Bench hash \(bench\): baseline \w{16}, current \w{16}, changed"))
    photograph(code, "hover")

    go_to(code, "components.css", 13, 5)
    code.keyboard.press("Control+.")
    expect(code.locator(".action-widget").first).to_contain_text("Re-record the baseline")
    code.keyboard.press("Enter")
    expect(status).to_contain_text("Tiebreak: no change")
    expect(code.locator(".codelens-decoration a")).to_have_count(0)

    choose(code, ">Notifications: Clear All", "Clear All")
    go_to(code, "index.html", 19, 12)
    hover_shows(code, "moved 40px down")
    expect(code.locator(".monaco-hover:visible img")).to_be_visible()
    photograph(code, "shift")
    go_to(code, "sale.css", 7, 2)
    code.keyboard.press("Control+.")
    expect(code.locator(".action-widget").first).to_contain_text("Merge")
    photograph(code, "refactor")
    code.keyboard.press("Enter")
    expect(code.locator(".squiggly-info")).to_have_count(0)
    choose(code, ">File: Save All Files", "Save All")
    expect(code.locator(".tab.dirty")).to_have_count(0)
    assert ".card {" not in (shop / "css/sale.css").read_text()

    choose(code, ">Tiebreak: Restart", "Restart")
    expect(status).to_contain_text("Tiebreak: starting")
    expect(status).to_contain_text("Tiebreak: no change")
    edit(shop / "css/tokens.css", "#b4532a", "#2a6bb4")
    expect(status).to_contain_text("elements changed")
    choose(code, ">Tiebreak: Show the Diff Report", "Diff Report")
    report = code.frame_locator("iframe.webview").frame_locator("#active-frame")
    expect(report.locator("h2")).to_contain_text("css/tokens.css:7")


def test_vs_code_without_python_trust_or_a_browser(browserless_server, bare_code, tmp_path):
    code, status = bare_code, bare_code.locator(".statusbar")
    message = code.locator(".notification-toast", has_text="needs Python 3.11")
    message.get_by_role("button", name="Get Python").click(timeout=60_000)
    expect(code.locator(".monaco-dialog-box")).to_contain_text("www.python.org/downloads")
    code.get_by_role("button", name="Cancel").click()
    choose(code, ">Tiebreak: Restart", "Restart")
    message.get_by_role("button", name="Choose a Python").click()
    expect(code.locator(".settings-editor")).to_contain_text("Tiebreak: Python")
    code.keyboard.press("Escape")

    configure(tmp_path, {"tiebreak.path": f"{OWN_BIN}/tiebreak", "tiebreak.browser": "missing"})
    expect(status.get_by_label("Untrusted folder: static findings only").first).to_be_visible()
    go_to(code, "components.css", 30, 5)
    expect(code.locator(".squiggly-warning")).to_have_count(1)

    choose(code, ">Workspaces: Manage Workspace Trust", "Workspace Trust")
    code.get_by_role("button", name="Trust", exact=False).filter(has_text=re.compile("^Trust$")).click()
    expect(status).to_contain_text("Tiebreak: no browser")
    message = code.locator(".notification-toast", has_text="The browser missing was not found")
    expect(message.locator(".monaco-button")).to_have_text(["Choose a Browser"])
    message.get_by_role("button", name="Choose a Browser").click()
    expect(code.locator(".settings-editor")).to_contain_text("Tiebreak: Browser")
    code.keyboard.press("Escape")

    configure(tmp_path, {"tiebreak.path": str(browserless_server)})
    message = code.locator(".notification-toast", has_text="none was found")
    message.get_by_role("button", name="Download Chromium").click()
    expect(status).to_contain_text("Tiebreak: no change", timeout=90_000)
    expect(code.locator(".notification-toast .codicon-error")).to_have_count(0, timeout=1000)
    configure(tmp_path, {"tiebreak.path": str(browserless_server), "tiebreak.browser": "missing"})
    expect(status).to_contain_text("Tiebreak: no browser")


SCENARIO = """
local function has(code)
  return vim.iter(vim.diagnostic.get(0)):any(function(each) return each.code == code end)
end
vim.cmd.edit("css/components.css")
assert(vim.wait(30000, function() return has("order-sensitive") end), "no static finding")
vim.cmd("%s/var(--radius)/2px/ | write")
assert(vim.wait(60000, function() return has("style-drift") end), "no drift")
vim.lsp.get_clients()[1]:exec_cmd({ title = "", command = "tiebreak.recordBaseline" })
assert(vim.wait(60000, function() return not has("style-drift") end), "the drift stayed")
assert(#vim.diagnostic.get(0) == 1, "diagnostics are shown twice")
"""


def test_neovim(shop, tmp_path):
    [set_up] = re.findall(r"```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text(), re.S)
    write(tmp_path, {"init.lua": set_up, "scenario.lua": SCENARIO})
    environment = os.environ | {"PATH": OWN_BIN + os.pathsep + os.environ["PATH"], "XDG_STATE_HOME": str(tmp_path)}
    (shop / "tiebreak.toml").touch()
    command = [EDITORS / "nvim", "--headless", "-u", tmp_path / "init.lua", "-l", tmp_path / "scenario.lua"]
    result = subprocess.run(command, cwd=shop, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_helix(shop, tmp_path):
    [set_up] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/editors.md").read_text(), re.S)
    write(tmp_path, {"helix/languages.toml": set_up})
    environment = os.environ | {"PATH": OWN_BIN + os.pathsep + os.environ["PATH"], "TERM": "xterm"}
    environment |= {"XDG_CONFIG_HOME": str(tmp_path)}
    commit(shop)
    helix = pexpect.spawn(str(EDITORS / "hx"), ["css/components.css:30:5"], cwd=shop, env=environment)
    try:
        helix.setwinsize(50, 200)
        helix.expect("sale\\.css")
        helix.send("13ggxsvar..-radius.\rc2px\x1b")
        time.sleep(0.2)  # or the escape is read as Alt
        helix.send(":w\r")
        helix.expect("style-drift")
    finally:
        helix.close(force=True)
