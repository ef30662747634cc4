"""baseline.json: the hashes of a snapshot, and how a later one differs from them."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from hashlib import sha256
from operator import itemgetter
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct, defstruct, json

from tiebreak.capture.errors import Failure
from tiebreak.capture.inventory import Inventory
from tiebreak.capture.snapshot import Shot, Snapshot, record
from tiebreak.capture.storage import read_json, refuse_newer, write_json
from tiebreak.capture.tab import Values
from tiebreak.capture.targets import Reading

FORMAT_VERSION = 1
_encode = json.Encoder(order="sorted").encode
Hashes = dict[str, dict[str, str]]


class Baseline(Struct, frozen=True):
    digest: str
    elements: Hashes
    variants: Hashes
    version: int = FORMAT_VERSION
    browser: str = ""


class Comparison(Struct):
    elements: list[tuple[str, str]]  # the page and key of each whose hash moved
    variants: list[tuple[str, str]]
    out_of_step: list[str]  # how the inventory and the baseline disagree about what there is


_hashes: WeakKeyDictionary[Snapshot, Baseline] = WeakKeyDictionary()


def _short(data: bytes) -> str:
    return sha256(data).hexdigest()[:16]


def _object(members: Iterable[tuple[str, bytes]]) -> bytes:
    """JSON with sorted keys, from members that are already JSON."""
    pieces = [piece for name, value in sorted(members) for piece in (b",", _encode(name), b":", value)]
    return b"".join([b"{", *pieces[1:], b"}"])


@lru_cache(maxsize=8)
def _record_encoder(reading: Reading) -> Callable[[Values], bytes]:
    """A struct's fields are sorted once, where a dict's keys would be sorted for each of thousands of records."""
    names = reading.resolved + reading.computed
    order = sorted(range(len(names)), key=names.__getitem__)
    if len(names) < 2 or not all(re.fullmatch(r"[\w-]+", name) for name in names):
        return lambda values: _encode(record(reading, values))
    shape = defstruct("Record", [f"_{at}" for at in order], rename={f"_{at}": names[at] for at in order}, gc=False)
    ordered = itemgetter(*order)
    return lambda values: (
        json.encode(shape(*ordered(values))) if len(values) == len(names) else _encode(record(reading, values))
    )


def _encoded_row(shot: Shot, key: str) -> list[bytes | None]:
    encode = cache(_record_encoder(shot.batch.readings[0]))
    return [None if values is None else encode(values) for values in shot.rows[key]]


def _row_hash(names: list[str], row: list[bytes | None]) -> str:
    return _short(_object((name, values) for name, values in zip(names, row, strict=True) if values))


def element_hash(snapshot: Snapshot, page: str, key: str) -> str:
    """For a bench selector, this is its bench hash."""
    return _row_hash([variant.name for variant in snapshot.variants], _encoded_row(snapshot.shots[page], key))


def hashes(snapshot: Snapshot) -> Baseline:
    if snapshot not in _hashes:
        _hashes[snapshot] = _hash_all(snapshot)
    return _hashes[snapshot]


def _hash_all(snapshot: Snapshot) -> Baseline:
    names = [variant.name for variant in snapshot.variants]
    whole = sha256(b"{")
    elements: Hashes = {}
    variants: Hashes = {}
    for page, shot in sorted(snapshot.shots.items()):
        rows = {key: _encoded_row(shot, key) for key in sorted(shot.rows)}
        whole.update(b"," * bool(elements) + _encode(page) + b":{")
        elements[page], variants[page] = {key: _row_hash(names, row) for key, row in rows.items()}, {}
        for name in sorted(names):
            at = names.index(name)
            text = _object((key, values) for key, row in rows.items() if (values := row[at]))
            whole.update(b"," * bool(variants[page]) + _encode(name) + b":")
            whole.update(text)
            variants[page][name] = _short(text)
        whole.update(b"}")
    whole.update(b"}")
    return Baseline(whole.hexdigest()[:16], elements, variants, browser=snapshot.browser)


def dump(snapshot: Snapshot) -> dict[str, Any]:
    return {
        page: {
            variant.name: {
                key: record(shot.batch.readings[0], v) for key, row in shot.rows.items() if (v := row[at]) is not None
            }
            for at, variant in enumerate(snapshot.variants)
        }
        for page, shot in snapshot.shots.items()
    }


def read_baseline(path: Path) -> Baseline:
    baseline = read_json(path, Baseline)
    refuse_newer(path, baseline.version, FORMAT_VERSION)
    return baseline


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Keeps any other top-level keys that the file had."""
    try:
        kept = read_json(path, dict[str, Any])
    except Failure:  # missing, or broken by a merge, which recording again is the way to mend
        kept = {}
    if isinstance(kept.get("version"), int):
        refuse_newer(path, kept["version"], FORMAT_VERSION)
    write_json(path, kept | json.decode(json.encode(baseline)), sort=True)


def compare(baseline: Baseline, current: Baseline, inventory: Inventory) -> Comparison:
    """`current` may hold only some of the inventory's variants. Elements are then not compared."""
    result = Comparison([], [], [])
    wanted = [variant.name for variant in inventory.variants]
    pages = {page.name: set(page.keys) for page in inventory.pages}
    result.out_of_step += [
        f"the page {name} is not in the inventory" for name in baseline.elements if name not in pages
    ]
    for page, keys in pages.items():
        if page not in baseline.elements:
            result.out_of_step.append(f"the page {page} is not in the baseline")
            continue
        recorded, now = baseline.elements[page], current.elements[page]
        variants = baseline.variants.get(page, {})
        odd = [f"the variant {name} is not in the baseline" for name in wanted if name not in variants]
        odd += [f"the variant {name} is not in the inventory" for name in variants if name not in wanted]
        if not odd and len(current.variants[page]) == len(wanted):
            result.elements += [(page, key) for key in recorded if key in keys and now.get(key) != recorded[key]]
        strays = [f"{page}: {key} is not in the baseline" for key in now if key not in recorded]
        strays += [f"{page}: {key} is not in the inventory" for key in recorded if key not in keys]
        if not strays:
            result.variants += [
                (page, name) for name, hash_ in current.variants[page].items() if variants.get(name, hash_) != hash_
            ]
        result.out_of_step += [each for each in odd + strays if each not in result.out_of_step]
    return result
