"""Findings as text, JSON, SARIF or GitHub annotations. Kept light, since a cached `check` imports little else."""

import json
import os
from typing import Any

from tiebreak.server.report.terminal import Terminal, plain
from tiebreak.server.root import is_inside

FORMATS = ("text", "json", "sarif", "github")
CHECKS = {
    "redeclared-selector": "A selector is declared again under the same conditions in one page's cascade.",
    "order-sensitive": "Only source order decides between two values on one element.",
    "dead-declaration": "A declaration never wins on any page that loads it.",
    "style-drift": "Elements now compute to other values.",
    "layout-shift": "A report or a recording saw this element move.",
    "unresolved-link": "A linked sheet is not in the project.",
    "remote-sheet": "A linked sheet is remote, so its rules are not known.",
    "unmeasured-edit": "An edit could not be measured in the browser.",
    "broken-file": "A file holds a merge conflict, or is cut short.",
    "past-limit": "Part of a file is past a limit, and was not analysed.",
    "unreadable-file": "A file could not be read.",
}
_SARIF_LEVELS = {"error": "error", "warning": "warning", "information": "note", "hint": "note"}
Record = dict[str, Any]


def _sarif_location(record: Record) -> Record:
    from urllib.parse import quote

    region = {"startLine": record["line"], "startColumn": record["column"]}
    region |= {"endLine": record["end_line"], "endColumn": record["end_column"]}
    return {
        "physicalLocation": {"artifactLocation": {"uri": quote(record["file"]), "uriBaseId": "ROOT"}, "region": region}
    }


def _sarif_text(text: str) -> Record:
    """Braces are placeholders in SARIF, and brackets are links."""
    return {"text": text.translate({ord("{"): "{{", ord("}"): "}}", ord("["): "\\[", ord("]"): "\\]"})}


def _sarif(records: list[Record], root: str) -> Record:
    from pathlib import Path

    results = [
        {
            "ruleId": each["code"],
            "level": _SARIF_LEVELS[each["severity"]],
            "message": _sarif_text(each["message"]),
            "locations": [_sarif_location(each)],
            "relatedLocations": [
                {"id": number, **_sarif_location(other), "message": _sarif_text(other["message"])}
                for number, other in enumerate(each["related"])
            ],
        }
        for each in records
    ]
    rules = [{"id": code, "shortDescription": {"text": text}} for code, text in CHECKS.items()]
    run = {
        "tool": {"driver": {"name": "Tiebreak", "rules": rules}},
        "originalUriBaseIds": {"ROOT": {"uri": Path(root).as_uri().rstrip("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _annotation(record: Record, root: str) -> str:
    def escaped(text: str, specials: str = "") -> str:
        return plain(text).translate({ord(each): f"%{ord(each):02X}" for each in "%" + specials})

    # GitHub wants paths from the repository's root, which is where its steps run.
    path, here = os.path.join(root, record["file"]), os.path.realpath(".")
    file = os.path.relpath(path, here).replace(os.sep, "/") if is_inside(path, here) else record["file"]
    where = f"file={escaped(file, ':,')}"
    where += f",line={record['line']},endLine={record['end_line']}"
    where += f",col={record['column']},endColumn={record['end_column']}" * (record["line"] == record["end_line"])
    level = record["severity"] if record["severity"] in ("error", "warning") else "notice"
    return f"::{level} {where},title={record['code']}::{escaped(record['message'])}"


def render(records: list[Record], format_: str, root: str, more: Record) -> str:
    """`more` holds further keys for the JSON form."""
    if format_ == "json":
        return json.dumps({"findings": records, **more}, check_circular=False)
    if format_ == "sarif":
        return json.dumps(_sarif(records, root), check_circular=False)
    if format_ == "github":
        return "\n".join(_annotation(each, root) for each in records if each["severity"] != "hint")
    terminal = Terminal()
    return "\n".join([*terminal.findings(records), *terminal.summary(records, more.get("accepted", 0))])


def has_warnings(records: list[Record]) -> bool:
    return any(each["severity"] in ("error", "warning") for each in records)
