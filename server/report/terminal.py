"""Findings and changes as text for people. Kept light, since a cached `check` imports little else."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

_STYLES = {"error": "31", "warning": "33", "information": "36", "hint": "2", "bold": "1", "dim": "2", "good": "32"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_RELATED = 3
_MAX_ELEMENTS = 5


def plain(text: str) -> str:
    """Text that cannot drive the terminal."""
    return text if text.isprintable() else _CONTROL.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


class Terminal:
    def __init__(self) -> None:
        is_wanted = bool(os.environ.get("FORCE_COLOR")) or sys.stdout.isatty()
        self.has_color = is_wanted and not os.environ.get("NO_COLOR")

    def paint(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{plain(text)}\x1b[0m" if self.has_color else plain(text)

    def excerpt(self, line: int, pieces: list[str], style: str) -> Iterator[str]:
        before, marked, after = pieces
        if marked:
            before = plain(before.lstrip())
            yield f"  {self.paint('dim', f'{line:>5} │')} {before}{self.paint(style, marked)}{plain(after)}"
            yield f"  {self.paint('dim', '      │')} {' ' * len(before)}{self.paint(style, '^' * len(marked))}"

    def findings(self, records: list[dict[str, Any]], with_hints: bool = True) -> Iterator[str]:
        for each in records:
            if each["severity"] == "hint" and not with_hints:
                continue
            where = self.paint("bold", f"{each['file']}:{each['line']}:{each['column']}")
            yield f"{where} {self.paint(each['severity'], each['severity'])} {self.paint('dim', each['code'])}"
            yield f"  {plain(each['message'])}"
            yield from self.excerpt(each["line"], each["excerpt"], each["severity"])
            for other in each["related"][:_MAX_RELATED]:
                yield self.paint("dim", f"    {other['file']}:{other['line']}: {other['message']}")
            if more := each["related"][_MAX_RELATED:]:
                yield self.paint("dim", f"    and {len(more)} more")
            yield ""

    def summary(self, records: list[dict[str, Any]], accepted: int = 0) -> Iterator[str]:
        counts = Counter((each["code"], each["severity"]) for each in records)
        for (code, severity), count in sorted(counts.items(), key=lambda item: list(_STYLES).index(item[0][1])):
            yield f"{count:>7,} {self.paint(severity, f'{severity:<11}')} {code}"
        files = len({each["file"] for each in records})
        total = f"{len(records):,} finding{'s' * (len(records) != 1)} in {files:,} file{'s' * (files != 1)}"
        yield (
            self.paint("bold", total) if records else self.paint("good", "No findings")
        ) + f"; {accepted:,} accepted" * bool(accepted)

    def diff(self, record: dict[str, Any]) -> Iterator[str]:
        leading: dict[str, dict[tuple[str, str], dict[str, Any]]] = {}
        for change in record["changes"]:
            if not change["ripple"]:
                leading.setdefault(str(change["cause"]), {}).setdefault((change["page"], change["element"]), change)
        for cause in record["causes"]:
            where, elements = cause["cause"], list(leading[str(cause["cause"])].values())
            heading = f"{where['file']}:{where['line']}:{where['column']}" if where else "(no line)"
            yield " ".join(map(self.paint, ("bold", "warning", "dim"), (heading, "style-drift", cause["edit"])))
            yield f"  {plain(cause['message'])}"
            yield from self.excerpt(where["line"] if where else 0, cause["excerpt"], "warning")
            for each in elements[:_MAX_ELEMENTS]:
                values = f"{each['property']}: {each['before']} → {each['after']}"
                yield self.paint("dim", f"    {each['page']}: {each['element']}  {values}")
            if more := elements[_MAX_ELEMENTS:]:
                yield self.paint("dim", f"    and {len(more):,} more")
            yield ""
        for each in record["unmeasured"]:
            where = self.paint("bold", f"{each['file']}:{each['line']}")
            yield f"{where} {self.paint('information', 'not measured')} {plain(each['reason'])}"
