"""Reads a report in any format that we know."""

import re
from xml.etree.ElementTree import ParseError

from msgspec import DecodeError, ValidationError, json

from tiebreak.capture.errors import Failure
from tiebreak.capture.shifts.model import Run
from tiebreak.capture.shifts.readers.logs import read_log
from tiebreak.capture.shifts.readers.objects import read_object
from tiebreak.capture.shifts.readers.runners import Fetch, read_junit, read_playwright, read_vitest
from tiebreak.capture.storage import error_line

_TEST_SUMMARY = re.compile(r"Test Files .*(passed|failed)|^Ran \d+ tests?", re.M)


class NotAReport(Failure):
    """The text is whole, but in no format that we know."""


def read_report(name: str, text: str, fetch: Fetch = lambda path: None) -> list[Run]:
    """Raises Failure for a report that is broken or only half written."""
    try:
        runs = _read(text, fetch)
    except ValidationError as error:
        raise Failure(f"{name}: {error}") from error
    except DecodeError as error:
        line = error_line(text, error)
        raise Failure(f"{name}:{line}: the report is cut short or broken: {error}") from error
    except ParseError as error:
        raise Failure(f"{name}:{error.position[0]}: the report is cut short or broken: {error}") from error
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise Failure(f"{name}: a field is missing or of the wrong type: {error!r}") from error
    if runs is None:
        raise NotAReport(f"{name} is not a layout-shift report or test output in a format that Tiebreak reads")
    return runs


def _read(text: str, fetch: Fetch) -> list[Run] | None:
    if re.match(r"\s*<(\?xml|testsuite)", text):
        return read_junit(text) if "<testsuite" in text else None
    if not re.match(r"""\s*(\{\s*("|\Z)|\[\s*([{\]]|\Z))""", text):
        return read_log(text) or ([] if _TEST_SUMMARY.search(text[-4_000:]) else None)
    try:
        value = json.decode(text)
    except DecodeError as error:
        if "trailing characters" in str(error) and (runs := read_log(text)):  # one object a line
            return runs
        raise
    if isinstance(value, dict) and "testResults" in value:
        return read_vitest(value)
    if isinstance(value, dict) and "suites" in value and "config" in value:
        return read_playwright(value, fetch)
    return [] if value == [] else read_object(value)
