"""Looks at the processes that a test has started, and holds the real browser back."""

import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import psutil
from playwright.sync_api import sync_playwright

from tiebreak.capture.browser import BROWSER_VARIABLE, find_browser


def browsers(pid):
    started = psutil.Process(pid).children(recursive=True)
    return [each for each in started if any(mark in " ".join(each.cmdline()) for mark in ("--type=", "debugging-pipe"))]


def alive(processes, seconds=10):
    deadline = time.monotonic() + seconds
    while (left := list(filter(_is_alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@cache
def real_browser():
    with ThreadPoolExecutor() as thread:  # away from the tests' event loop
        return find_browser() or thread.submit(_playwrights_browser).result()


def _playwrights_browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch()
        session = browser.new_browser_cdp_session()
        processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
        return psutil.Process(next(each["id"] for each in processes if each["type"] == "browser")).exe()


class Gate:
    """A script that stands before the real browser: it notes each start's arguments, and waits while it is closed."""

    def __init__(self, beside, monkeypatch, then=""):
        self.script, self.log, self._closed = (beside.with_name(name) for name in ("browser", "starts", "closed"))
        log, closed, browser = (shlex.quote(str(each)) for each in (self.log, self._closed, real_browser()))
        wait = f"while [ -e {closed} ]; do sleep 0.02; done"
        self.script.write_text(f'#!/bin/sh\necho "$@" >> {log}\n{wait}\n{then}\nexec {browser} "$@"\n')
        self.script.chmod(0o755)
        monkeypatch.setenv(BROWSER_VARIABLE, str(self.script))

    def close(self):
        self._closed.touch()

    def open(self):
        self._closed.unlink()

    def wait_for_browser(self):
        while not self.log.exists():
            time.sleep(0.02)
