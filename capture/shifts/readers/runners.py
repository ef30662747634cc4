"""Test runners' own formats: Vitest JSON, JUnit XML and Playwright Test JSON."""

from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

from msgspec import DecodeError, json

from tiebreak.capture.shifts.model import Run
from tiebreak.capture.shifts.readers.logs import merged, read_section
from tiebreak.capture.shifts.readers.objects import read_object

Fetch = Callable[[str], str | None]  # the text of a file that a report names by its path on another machine


def read_vitest(report: dict[str, Any]) -> list[Run]:
    return merged(
        run
        for suite in report["testResults"]
        for test in suite.get("assertionResults", ())
        if test.get("status") in ("passed", "failed")
        for run in read_section(
            "\n".join(test.get("failureMessages") or ()),
            " > ".join([*test.get("ancestorTitles", ()), test["title"]]),
            suite.get("name", ""),
        )
    )


def read_junit(text: str) -> list[Run]:
    runs = []
    for case in ElementTree.fromstring(text.lstrip().replace("\x1b", "\ue01b")).iter("testcase"):  # XML forbids escapes
        if case.find("skipped") is None:
            # A parser turns an attribute's line breaks into spaces, so the message only stands in for missing text.
            output = "\n".join(each.text or each.get("message", "").replace("   ", "\n  ") for each in case)
            file = case.get("file") or case.get("classname", "")
            runs += read_section(output.replace("\ue01b", "\x1b"), case.get("name", ""), file)
    return merged(runs)


def _specs(suite: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from suite.get("specs", ())
    for inner in suite.get("suites", ()):
        yield from _specs(inner)


def _attached(result: dict[str, Any], fetch: Fetch) -> Iterator[Run]:
    for attachment in result.get("attachments", ()):
        if "json" in attachment.get("contentType", "") or attachment.get("path", "").endswith(".json"):
            body = b64decode(attachment["body"]) if "body" in attachment else fetch(attachment.get("path", ""))
            if body is None and any(word in attachment.get("name", "").lower() for word in ("cls", "shift")):
                yield Run(problems=[f"the attachment {attachment['name']} is not here, so its shifts are not shown"])
            with suppress(DecodeError):
                yield from read_object(json.decode(body or "null")) or ()


def read_playwright(report: dict[str, Any], fetch: Fetch) -> list[Run]:
    runs = []
    for spec in _specs(report):
        for result in (test["results"][-1] for test in spec.get("tests", ()) if test.get("results")):
            printed = "".join(each.get("text", "") for each in result.get("stdout", ()))
            found = [*read_section(printed), *_attached(result, fetch)]
            # A metric names one element of a frame that fuller attachments may list too.
            listed = {shift.time for run in found if run.total is None for shift in run.shifts if shift.block}
            location = (result.get("error") or {}).get("location") or {}
            for run in found:
                if listed and run.total is not None:
                    run.shifts, run.lost = [shift for shift in run.shifts if shift.time not in listed], 0
                run.test, run.line = spec["title"], location.get("line") or spec.get("line", 0)
                run.file = location.get("file") or f"{report['config'].get('rootDir', '')}/{spec['file']}"
            runs += found
    return runs
