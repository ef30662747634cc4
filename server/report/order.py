"""The order that sheets must keep, as JSON, text and graphs."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator

from tiebreak.cascade.file_order import FileOrder, Pair, Reason
from tiebreak.cascade.text import counted
from tiebreak.server.report.records import Record, location
from tiebreak.server.report.terminal import Terminal, plain

_MAX_REASONS = 3
_MAX_NAMED = 8


def order_record(order: FileOrder, files: Collection[str] = ()) -> Record:
    """With one file, only the pairs that it is in. With more, only the pairs among them."""
    analysis = order.analysis

    def is_wanted(pair: Pair) -> bool:
        return sum(analysis.index.sheets[key].file in files for key in pair) >= min(2, len(files))

    def reason(each: Reason) -> Record:
        sides = {"before": each.first, "after": each.second}
        places = {name: analysis.placement.shown(place) for name, place in sides.items() if place}
        return {"message": each.text, **{name: location(span, analysis.sources.lines) for name, span in places.items()}}

    bound = set(order.pairs)
    constraints = [
        {
            "before": pair[0],
            "after": pair[1],
            "conflict": pair[::-1] in bound,
            "ties": [*map(reason, order.reasons(pair))],
        }
        for pair in order.pairs
        if is_wanted(pair)
    ]
    free: list[Record] = [
        {"files": pair, "in_any_markup": not order.can_tie(pair)} for pair in order.free_pairs() if is_wanted(pair)
    ]
    paired = {key for each in constraints for key in (each["before"], each["after"])}
    paired.update(key for each in free for key in each["files"])
    sheets = [key for key in order.sheets if not files or key in paired or key in files]
    return {"files": sheets, "constraints": constraints, "free": free}


def _text(record: Record) -> Iterator[str]:
    terminal = Terminal()
    for each in record["constraints"]:
        pair = f"{terminal.paint('bold', each['before'])} must load before {terminal.paint('bold', each['after'])}"
        conflict = terminal.paint("warning", "; another page needs the opposite order") * each["conflict"]
        yield f"{pair} ({counted(len(each['ties']), 'tie')}){conflict}"
        for tie in each["ties"][:_MAX_REASONS]:
            lines = ", ".join(f"{tie[side]['file']}:{tie[side]['line']}" for side in ("before", "after") if side in tie)
            yield f"  {plain(tie['message'])}  {terminal.paint('dim', lines)}".rstrip()
        if more := each["ties"][_MAX_REASONS:]:
            yield terminal.paint("dim", f"  and {len(more):,} more")
    for is_certain, heading in ((True, "Free in any markup:"), (False, "Free for the known markup:")):
        partners = defaultdict(list)
        for first, second in (each["files"] for each in record["free"] if each["in_any_markup"] == is_certain):
            partners[first].append(second)
        yield from [terminal.paint("good", heading)] * bool(partners)
        for first, others in partners.items():
            more = f" and {len(others) - _MAX_NAMED:,} more" * (len(others) > _MAX_NAMED)
            yield plain(f"  {first} with {', '.join(others[:_MAX_NAMED])}{more}")
    bound = len({frozenset((each["before"], each["after"])) for each in record["constraints"]})
    if not bound and not record["free"]:
        yield "No page loads two of these sheets."
    else:
        yield terminal.paint("bold", f"Pairs that must keep their order: {bound:,}. Free: {len(record['free']):,}.")


def _edges(record: Record) -> Iterator[Record]:
    """Without those that a longer path implies, unless they are in a cycle."""
    following: defaultdict[str, set[str]] = defaultdict(set)
    for each in record["constraints"]:
        following[each["before"]].add(each["after"])
    reached = {key: set(following[key]) for key in record["files"]}
    for middle in record["files"]:
        for onward in reached.values():
            onward |= reached[middle] if middle in onward else set()
    for each in record["constraints"]:
        first, last = each["before"], each["after"]
        steps = (step for step in following[first] - {last} if step not in reached[step])
        if first in reached[last] or not any(last in reached[step] for step in steps):
            yield each


def _dot(record: Record) -> Iterator[str]:
    numbers = {key: number for number, key in enumerate(record["files"])}
    yield "digraph order {\n  rankdir=LR\n  node [shape=box]"
    yield from (f"  n{number} [label={json.dumps(plain(key), ensure_ascii=False)}]" for key, number in numbers.items())
    for each in _edges(record):
        style = f'label="{len(each["ties"])}"' + ", color=red" * each["conflict"]
        yield f"  n{numbers[each['before']]} -> n{numbers[each['after']]} [{style}]"
    yield "}"


def _mermaid(record: Record) -> Iterator[str]:
    numbers = {key: number for number, key in enumerate(record["files"])}
    yield "flowchart LR"
    for key, number in numbers.items():
        label = "".join(each if each.isalnum() or each in " ./-" else f"#{ord(each)};" for each in key)
        yield f'  n{number}["{label}"]'
    for each in _edges(record):
        arrow = "==>" if each["conflict"] else "-->"
        yield f"  n{numbers[each['before']]} {arrow}|{len(each['ties'])}| n{numbers[each['after']]}"


def render_order(record: Record, format_: str) -> str:
    if format_ == "json":
        return json.dumps(record)
    return "\n".join({"text": _text, "dot": _dot, "mermaid": _mermaid}[format_](record))
