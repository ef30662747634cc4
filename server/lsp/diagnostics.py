"""Findings as diagnostics: quick and slow ones are kept apart, merged by file, and never sent twice."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import count
from pathlib import Path

from lsprotocol import types
from msgspec import Raw, json

from tiebreak.cascade.findings import Finding
from tiebreak.server.lsp.documents import Documents, TextOf

_SEVERITIES = {"error": 1, "warning": 2, "information": 3, "hint": 4}
_UNNECESSARY = 1
Encoded = dict[str, list[Raw]]  # diagnostics as JSON, by file


@cache
def _about(code: str) -> dict[str, object]:
    page = Path(str(next(iter(files("tiebreak.check_docs").iterdir())))).resolve().with_name(f"{code}.md")
    about: dict[str, object] = {"code": code, "source": "tiebreak", "codeDescription": {"href": page.as_uri()}}
    return about | ({"tags": [_UNNECESSARY]} if code == "dead-declaration" else {})


def diagnostic(finding: Finding, documents: Documents, text_of: TextOf) -> dict[str, object]:
    return {
        "range": documents.range(finding.span, text_of),
        "severity": _SEVERITIES[finding.severity],
        "message": finding.message,
        "relatedInformation": [
            {"location": documents.location(each.span, text_of), "message": each.message} for each in finding.related
        ],
        **_about(finding.code),
    }


def encode(findings: Iterable[Finding], documents: Documents, text_of: TextOf) -> Encoded:
    by_file: Encoded = defaultdict(list)
    for finding in findings:
        by_file[finding.span.file].append(Raw(json.encode(diagnostic(finding, documents, text_of))))
    return by_file


class Publisher:
    """Pushes a file's diagnostics, until a client that can be told to pull again pulls them."""

    def __init__(self, documents: Documents) -> None:
        self.documents, self.client = documents, documents.client
        self._groups: dict[str, Encoded] = {}
        self._merged: dict[str, tuple[str, list[Raw]]] = {}  # with a result id
        self._pulled: set[str] = set()
        self._pushed: set[str] = set()
        self._owed: set[str] = set()
        self._ids = count()

    def set(self, groups: dict[str, Encoded], edited: Iterable[str] = ()) -> None:
        """`edited` are documents that were typed in: a pulling client asks for those by itself."""
        touched = {file for name, group in groups.items() for file in (*group, *self._groups.get(name, ()))}
        self._groups |= groups
        edited, needs_refresh = set(edited), False
        can_refresh = self.client.can("workspace.diagnostics.refresh_support")
        for file in sorted(
            touched | edited, key=lambda each: (each not in edited, each not in self.documents.texts, each)
        ):
            items = [item for group in self._groups.values() for item in group.get(file, ())]
            if file in self._merged and items == self._merged[file][1] and file not in self._owed:
                continue
            self._owed.discard(file)
            self._merged[file] = str(next(self._ids)), items
            if file in self._pulled and (can_refresh or file in edited):
                needs_refresh |= file not in edited
            else:
                self._push(file, items)
        if needs_refresh:
            self.client.ask(types.WORKSPACE_DIAGNOSTIC_REFRESH)

    def _push(self, file: str, items: list[Raw]) -> None:
        if items:
            self._pushed.add(file)
        else:
            self._pushed.discard(file)
        self.client.notify(
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, {"uri": self.documents.uri_of(file), "diagnostics": items}
        )

    def pull(self, file: str, previous_id: str | None) -> dict[str, object]:
        if self.client.can("text_document.diagnostic") and file in self.documents.texts:
            self._pulled.add(file)
            if file in self._pushed:
                self._push(file, [])
        result_id, items = self._merged.get(file, ("none", []))
        return {
            "resultId": result_id,
            **({"kind": "unchanged"} if result_id == previous_id else {"kind": "full", "items": items}),
        }

    def opening(self, file: str, uri: str) -> None:
        """Its diagnostics are sent again, even if there are none, under the URI that the client uses."""
        if file in self._pushed and uri != self.documents.uri_of(file):
            self._push(file, [])
        self._owed.add(file)

    def closed(self, file: str) -> None:
        if file in self._pulled:
            self._pulled.remove(file)
            self._push(file, self._merged.get(file, ("", []))[1])

    def clear(self) -> None:
        self.set({name: {} for name in self._groups})
