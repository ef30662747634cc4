"""The findings that a team has accepted, by identity, so that only new ones count."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, field

from tiebreak.capture.storage import json_text, read_json, refuse_newer
from tiebreak.cascade.findings import Finding

FORMAT_VERSION = 1


class Accepted(Struct, frozen=True):
    version: int = FORMAT_VERSION
    findings: dict[str, dict[str, frozenset[str]]] = field(default_factory=dict)  # by file, then by code

    def covers(self, finding: Finding) -> bool:
        known = self.findings.get(finding.span.file)
        return bool(
            known and finding.identities and known.get(finding.code, frozenset()).issuperset(finding.identities)
        )


def read_accepted(path: Path) -> Accepted:
    accepted = read_json(path, Accepted) if path.exists() else Accepted()
    refuse_newer(path, accepted.version, FORMAT_VERSION)
    return accepted


def accepted_text(findings: Iterable[Finding], kept: dict[str, dict[str, frozenset[str]]]) -> str:
    """`kept` holds the entries of files that were not checked this time."""
    table = {file: {code: set(identities) for code, identities in codes.items()} for file, codes in kept.items()}
    for finding in findings:
        table.setdefault(finding.span.file, {}).setdefault(finding.code, set()).update(finding.identities)
    listed = {file: {code: sorted(each) for code, each in codes.items()} for file, codes in table.items()}
    return json_text({"version": FORMAT_VERSION, "findings": listed}, sort=True)
