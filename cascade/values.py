"""Values in one spelling, and whether the browser would plainly drop them."""

import posixpath
import re

from msgspec import Struct
from tinycss2.color4 import parse_color

from tiebreak.cascade.properties import COLORS, PROPERTIES, accepted
from tiebreak.cascade.scanner import Invalid, Token, significant, tokenize

WIDE_KEYWORDS = frozenset({"initial", "inherit", "unset", "revert", "revert-layer", "revert-rule"})
PIXELS = {"px": 1, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "q": 96 / 101.6, "pt": 4 / 3, "pc": 16}
_SCALED = {
    **{unit: ("length", "px", factor) for unit, factor in PIXELS.items()},
    "s": ("time", "s", 1), "ms": ("time", "s", 0.001),
    "deg": ("angle", "deg", 1), "turn": ("angle", "deg", 360), "grad": ("angle", "deg", 0.9),
    "rad": ("angle", "deg", 57.29577951308232),
}  # fmt: skip
_RELATIVE_LENGTH = re.compile(r"r?(em|ex|ch|ic|cap|lh)|([sld]?v|cq)(w|h|i|b|min|max)")
_OTHER_UNITS = {"fr": "flex", "hz": "frequency", "khz": "frequency"}
_OTHER_UNITS |= dict.fromkeys(("dpi", "dpcm", "dppx", "x"), "resolution")
_FUNCTION_KINDS = {
    "color": "rgb rgba hsl hsla hwb lab lch oklab oklch color color-mix light-dark contrast-color alpha",
    "math": "calc min max clamp round mod rem abs sign -webkit-calc",
    "easing": "cubic-bezier steps linear",
    "url": "url",
}
_KIND_OF_FUNCTION = {name: kind for kind, names in _FUNCTION_KINDS.items() for name in names.split()}
_SUBSTITUTED = re.compile(r"(?<![\w-])(var|env|attr|if|--[\w-]+)\(", re.I)
_FOREIGN = ("-moz-", "-ms-", "-o-", "-khtml-")
_NUMERIC = {"length", "percentage", "number", "integer", "time", "angle"}


class Part(Struct, frozen=True):
    """One top-level piece of a value."""

    kind: str
    text: str


def is_substituted(value: str) -> bool:
    """Whether the value is only known on an element, as with var()."""
    return "(" in value and _SUBSTITUTED.search(value) is not None


def parts(value: str, folder: str = "") -> list[Part]:
    """A value's pieces in their canonical spelling. URLs are resolved against `folder`."""
    return [_part(token, folder) for token in significant(tokenize(value))]


def unit_kind(unit: str) -> str:
    """Such as "length". Empty for what is no unit."""
    if unit in _SCALED:
        return _SCALED[unit][0]
    return "length" if _RELATIVE_LENGTH.fullmatch(unit) else _OTHER_UNITS.get(unit, "")


def _part(token: Token, folder: str) -> Part:
    match token.type:
        case "ident":
            return Part("word", token.value)
        case "number":
            return Part(
                "zero" if token.value == 0 else "integer" if token.is_integer else "number", _number(token.value)
            )
        case "percentage":
            return Part("percentage", _number(token.value) + "%")
        case "dimension":
            unit = token.lower_unit
            other = "other" if unit in _OTHER_UNITS else unit_kind(unit) or "error"
            kind, unit, factor = _SCALED.get(unit, (other, unit, 1))
            return Part(kind, _number(token.value * factor) + unit)
        case "hash":
            color = _color(token)
            return Part("color", color) if color else Part("error", "#" + token.value)
        case "string":
            return Part("string", token.representation)
        case "url":
            return _url(token.value, folder)
        case "function":
            return _function(token, folder)
        case "literal":
            return Part("separator" if token.value in ",/" else "error", token.value)
        case "() block" | "[] block" | "{} block":
            return Part("other", token.type[0] + _inside(token.content, folder) + token.type[1])
        case "error":
            return Part("error", token.kind)
    return Part("error", token.serialize())


def _function(token: Token, folder: str) -> Part:
    name, arguments = token.lower_name, significant(token.arguments)
    kind = _KIND_OF_FUNCTION.get(name, "image" if re.search("gradient|image-set", name) else "other")
    if kind == "url" and arguments and arguments[0].type == "string":
        return _url(arguments[0].value, folder)
    if kind == "color" and (color := _color(token)):
        return Part(kind, color)
    return Part("error" if name.startswith(_FOREIGN) else kind, f"{name}({_inside(arguments, folder)})")


def _inside(tokens: list[Token], folder: str) -> str:
    pieces = (_part(token, folder) for token in significant(tokens))
    return " ".join("0" if piece.text == "0px" else spelled(piece, colors=True) for piece in pieces)


def _url(address: str, folder: str) -> Part:
    is_relative = not re.match(r"[a-z][a-z\d+.-]*:|/|#", address, re.I)
    return Part("url", f"url({posixpath.normpath(posixpath.join(folder, address)) if is_relative else address})")


def _number(value: float) -> str:
    return f"{value + 0.0:.7g}"


def _color(token: Token) -> str:
    """An sRGB colour as Chromium stores it, in eight bits a channel. Empty for any other."""
    try:
        color = parse_color(token)
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError):  # tinycss2 trusts the arguments' count
        return ""
    is_modern = getattr(token, "lower_name", "") == "color"
    if is_modern or getattr(color, "space", "") not in ("srgb", "hsl", "hwb") or None in color.coordinates:
        return ""
    return "#" + "".join(f"{int(min(1, max(0, channel)) * 255 + 0.5001):02x}" for channel in color.to("srgb"))


def spelled(part: Part, colors: bool) -> str:
    """A piece's canonical text. `colors` says whether words such as `red` name colours here."""
    if part.kind != "word" or part.text.startswith("--"):
        return part.text
    word = part.text.lower()
    return (_color(word) or word) if colors and word in COLORS else word


def takes(name: str, part: Part) -> bool:
    """Whether a known property accepts this piece as its whole value."""
    kinds, keywords = accepted(name)
    if part.kind == "word":
        word = part.text.lower()
        named = "dashed" if word.startswith("--") else "name"
        return word in keywords or named in kinds or ("color" in kinds and word in COLORS)
    if part.kind == "math":
        return not kinds.isdisjoint(_NUMERIC)
    if part.kind == "length" and part.text.startswith("-"):
        return "negative" in kinds
    return part.kind in kinds


def check(name: str, pieces: list[Part]) -> None:
    """Raises Invalid if Chromium plainly drops this value. Whatever is in doubt passes."""
    related = (name, *PROPERTIES[name].longhands)
    kinds = {kind for each in related for kind in accepted(each)[0]}
    if not pieces:
        raise Invalid("no value")
    if len(pieces) == 1 and pieces[0].kind not in ("other", "string", "url") and not _may_stand_alone(name, pieces[0]):
        raise Invalid(pieces[0].text)
    for piece in pieces:
        is_stray_number = piece.kind in ("integer", "number") and kinds.isdisjoint(("integer", "number", "counts"))
        is_foreign_word = piece.kind == "word" and piece.text.lower().startswith(_FOREIGN) and "name" not in kinds
        is_misplaced = len(pieces) > 1 and piece.text.lower() in WIDE_KEYWORDS and name != "font-family"
        if piece.kind == "error" or is_stray_number or is_foreign_word or is_misplaced:
            raise Invalid(piece.text)


def _may_stand_alone(name: str, part: Part) -> bool:
    return takes(name, part) or part.text.lower() in WIDE_KEYWORDS


def canonical(longhand: str, pieces: list[Part]) -> str:
    """The one spelling of a known longhand's value."""
    kinds, keywords = accepted(longhand)
    words = []
    for piece in pieces:
        if longhand == "font-family":
            words.append(piece.text.strip('"').lower())
        elif piece.kind == "word" and "name" in kinds and piece.text.lower() not in keywords | {"all"}:
            words.append(piece.text)
        else:
            words.append("0" if piece.text == "0px" else spelled(piece, colors="name" not in kinds))
    text = " ".join(words)
    if longhand == "font-weight":
        return {"normal": "400", "bold": "700"}.get(text, text)
    if longhand.endswith("-width") and "thin" in keywords:
        return {"thin": "1px", "medium": "3px", "thick": "5px"}.get(text, text)
    return text
