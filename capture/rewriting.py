"""Writes edits to a project's own files: all or none, and each in the encoding that it had."""

import codecs
import os
from collections.abc import Mapping
from pathlib import Path

import webencodings
from tinycss2.bytes import decode_stylesheet_bytes
from turbohtml.detect import detect

from tiebreak.capture.errors import Failure
from tiebreak.capture.storage import write_together
from tiebreak.capture.tree import DiskTree, Tree
from tiebreak.cascade.resolver import PAGE_SUFFIXES

Texts = Mapping[str, str | None]  # None deletes a file

# A byte that its encoding cannot explain is held as a private-use character, which survives parsers and JSON.
_HELD = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_RELEASED = {held: stray for stray, held in _HELD.items()}
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _encoding(path: str, data: bytes) -> webencodings.Encoding:
    if path.lower().endswith(".css"):
        return decode_stylesheet_bytes(data)[1]
    label = detect(data).encoding if path.lower().endswith(PAGE_SUFFIXES) else None
    return webencodings.decode(data, webencodings.lookup(label or "") or webencodings.UTF8)[1]


class EditableTree(DiskTree):
    """Loses no byte in decoding, so that what an edit does not touch is written back as it was."""

    def decoded(self, path: str, data: bytes) -> str:
        try:
            text = str(webencodings.decode(data, _encoding(path, data), "surrogateescape")[0])
        except UnicodeDecodeError:  # half a UTF-16 character; `encoded` refuses such a file
            return super().decoded(path, data)
        return text if text.isascii() else text.translate(_HELD)

    def encoded(self, text: str, model: str) -> bytes:
        """The text as the model file would hold it."""
        data = (self.root / model).read_bytes()
        mark, encoding = next((each for each in _MARKS if data.startswith(each)), b""), _encoding(model, data)
        try:
            old, new = (
                mark + webencodings.encode(each.translate(_RELEASED), encoding, "surrogateescape")
                for each in (self.read(model) or "", text)
            )
        except UnicodeEncodeError as error:
            raise Failure(f"{model} is in {encoding.name}, which cannot hold {error.object[error.start]!r}") from error
        if old != data:
            raise Failure(f"{model} is not valid {encoding.name}, so it cannot be written back as it is")
        return bytes(new)

    def write(self, texts: Texts, models: Mapping[str, str]) -> None:
        """`models` names, for each new file, the file whose encoding it takes."""
        if changed := self.outdated():
            raise Failure(f"{changed[0]} changed in the meantime")
        if taken := [path for path in models if os.path.lexists(self.root / path)]:
            raise Failure(f"{taken[0]} exists already")
        if locked := [path for path in texts if path not in models and not (self.root / path).stat().st_mode & 0o200]:
            raise Failure(f"{locked[0]} is read-only")
        contents: dict[Path, bytes | None] = {
            self.root / path: None if text is None else self.encoded(text, models.get(path, path))
            for path, text in texts.items()
        }
        write_together(contents)


class EditedTree(Tree):
    """A project as it would be with these texts."""

    def __init__(self, texts: Texts, behind: Tree) -> None:
        super().__init__(texts, behind)
        listed = dict.fromkeys([*behind.paths(), *texts])
        self._paths = [path for path in listed if texts.get(path, "") is not None]

    def paths(self) -> list[str]:
        return self._paths
