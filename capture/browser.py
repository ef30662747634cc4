"""Finds and starts Chromium."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tiebreak.capture.errors import Failure, NoBrowser
from tiebreak.capture.programs import installed

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

BROWSER_VARIABLE = "TIEBREAK_BROWSER"
_COMMANDS = """chromium-headless-shell chrome-headless-shell chromium chromium-browser google-chrome
google-chrome-stable chrome microsoft-edge microsoft-edge-stable msedge""".split()
_MAC_APPLICATIONS = ("Chromium", "Google Chrome", "Microsoft Edge")
_WINDOWS_PROGRAMS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
_ARGUMENTS = [
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-quic",
    # Not even a DNS prefetch or a preconnect leaves the machine.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1",
]
NO_BROWSER = (
    "Captures need Chromium, Chrome or Edge, and none was found. Run `tiebreak install-browser`, "
    f"or set {BROWSER_VARIABLE} to a browser's path. Static findings work without one."
)


def find_browser(setting: str | None = None) -> str | None:
    """The user's choice, else an installed browser. None leaves it to Playwright's own."""
    if chosen := setting or os.environ.get(BROWSER_VARIABLE):
        if found := installed(os.path.expanduser(chosen)):
            return found
        raise NoBrowser(
            f"The browser {chosen} was not found. Correct {'the setting' if setting else BROWSER_VARIABLE}."
        )
    folders = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    places = [f"/Applications/{name}.app/Contents/MacOS/{name}" for name in _MAC_APPLICATIONS]
    places += [str(Path(folder, program)) for folder in folders for program in _WINDOWS_PROGRAMS]
    return next(filter(None, map(installed, [*_COMMANDS, *places])), None)


async def launch(playwright: "Playwright", setting: str | None = None) -> "Browser":
    from playwright.async_api import Error

    executable = find_browser(setting)
    can_sandbox = not hasattr(os, "geteuid") or os.geteuid() != 0
    while True:
        try:
            return await playwright.chromium.launch(
                executable_path=executable, args=_ARGUMENTS, chromium_sandbox=can_sandbox
            )
        except Error as error:
            if "Executable doesn't exist" in error.message:
                raise NoBrowser(NO_BROWSER) from error
            if not can_sandbox or "sandbox" not in error.message.lower():
                raise Failure(f"{executable or 'Chromium'} did not start: {error.message.splitlines()[0]}") from error
            can_sandbox = False  # this system allows no user namespaces
