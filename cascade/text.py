"""Positions. Everywhere but at an edge, a position is an offset into the unmodified text."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, count
from operator import add

from msgspec import Struct

_NON_ASCII = re.compile(r"[^\x00-\x7f]")


class Span(Struct, frozen=True, order=True, gc=False):
    """A stretch of a file. The file's path is relative to the project root, with forward slashes."""

    file: str
    start: int
    end: int

    def touches(self, other: "Span") -> bool:
        return self.file == other.file and self.start <= other.end and other.start <= self.end


def _line_starts(text: str, offset: int = 0) -> Iterator[int]:
    """After each break in a text that is at this offset."""
    breaks = text.replace("\r\n", " \n").replace("\r", "\n") if "\r" in text else text
    return map(add, accumulate(map(len, breaks.split("\n")[:-1])), count(offset + 1))


class Lines:
    """Converts between offsets and zero-based lines and columns, counted in an encoding's code units."""

    def __init__(self, text: str, encoding: str = "utf-32", earlier: "Lines | None" = None) -> None:
        """`earlier` is for another revision of the text, and spares splitting the lines that are the same."""
        self.text = text
        self.encoding = encoding
        self.starts: array[int] = earlier._edited(text) if earlier else array("q", [0, *_line_starts(text)])
        self._one_unit_each = encoding == "utf-32" or text.isascii()

    def _edited(self, text: str) -> "array[int]":
        head, tail = common_ends(self.text, text)
        growth, old = len(text) - len(self.text), self.starts
        # The lines that meet the edit are split again too, as it can join or part a CR and an LF.
        first, last = max(1, bisect_left(old, head)), bisect_right(old, len(self.text) - tail)
        start, end = old[first - 1], old[last] + growth if last < len(old) else len(text)
        moved = [each + growth for each in old[last + 1 :]]
        return old[:first] + array("q", [*_line_starts(text[start:end], start), *moved])

    @cached_property
    def _wide(self) -> tuple[list[int], list[int]]:
        """Offsets of non-ASCII characters, and the extra units used before each: minified lines are long."""
        offsets = [match.start() for match in _NON_ASCII.finditer(self.text)]
        codes = (ord(self.text[offset]) for offset in offsets)
        if self.encoding == "utf-8":
            return offsets, [0, *accumulate(1 + (code > 0x7FF) + (code > 0xFFFF) for code in codes)]
        return offsets, [0, *accumulate(int(code > 0xFFFF) for code in codes)]

    def _units(self, offset: int) -> int:
        offsets, extra = self._wide
        return offset + extra[bisect_left(offsets, offset)]

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self.starts, offset) - 1
        if self._one_unit_each:
            return line, offset - self.starts[line]
        return line, self._units(offset) - self._units(self.starts[line])

    def offset(self, line: int, column: int) -> int:
        if line >= len(self.starts):
            return len(self.text)
        start, end = self.bounds(line)
        if self._one_unit_each:
            return min(start + column, end)
        return bisect_left(range(end), self._units(start) + column, lo=start, key=self._units)

    def bounds(self, line: int) -> tuple[int, int]:
        """Where a line starts and ends, without its line break."""
        start = self.starts[line]
        if line + 1 == len(self.starts):
            return start, len(self.text)
        following = self.starts[line + 1]
        return start, following - (2 if self.text.endswith("\r\n", start, following) else 1)

    def number(self, offset: int) -> int:
        """The line as people count it, from 1."""
        return bisect_right(self.starts, offset)


def common_length(old: str, old_start: int, new: str, new_start: int) -> int:
    """For how many characters two texts are the same from these offsets."""
    limit, length, step = min(len(old) - old_start, len(new) - new_start), 0, 1 << 16
    while step:
        at = new_start + length
        if length + step <= limit and old.startswith(new[at : at + step], old_start + length):
            length += step
        else:
            step >>= 1
    return length


def common_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters two texts share at their start, and then at their end."""
    limit, head = min(len(old), len(new)), common_length(old, 0, new, 0)
    tail, step = 0, 1 << 16
    while step:
        end = len(new) - tail
        if head + tail + step <= limit and old.endswith(new[end - step : end], 0, len(old) - tail):
            tail += step
        else:
            step >>= 1
    return head, tail


def shorten(text: str, limit: int = 60) -> str:
    """The text on one line, cut to fit in a message."""
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def conflict_marker(text: str) -> tuple[int, int] | None:
    """Where the first line of a merge conflict starts and ends."""
    marker = re.search(r"^<{7} [^\r\n]*", text, re.M) if "<<<<<<< " in text else None
    return marker.span() if marker else None
