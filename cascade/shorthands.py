"""The value that a declaration gives each of its longhands."""

from collections.abc import Sequence
from functools import cache, lru_cache

from tiebreak.cascade.properties import PROPERTIES, accepted, longhands
from tiebreak.cascade.scanner import Invalid
from tiebreak.cascade.values import WIDE_KEYWORDS, Part, canonical, check, is_substituted, parts, spelled, takes

Shares = dict[str, list[Part]]

_SLASH, _COMMA = Part("separator", "/"), Part("separator", ",")
_ZERO, _ONE = Part("zero", "0"), Part("integer", "1")
_BY_SIDE = {"margin", "padding", "inset", "scroll-margin", "scroll-padding", "border-width", "border-style"}
_BY_SIDE |= {"border-color", "border-radius"}
_PAIRS = ("gap", "overflow", "overscroll-behavior", "border-spacing", "place-items", "place-self", "place-content")
_PAIR_ENDINGS = tuple(f"-{axis}{part}" for axis in ("block", "inline") for part in ("", "-color", "-style", "-width"))
_ANY_ORDER = {"outline", "flex-flow", "list-style", "text-decoration", "text-emphasis", "column-rule", "text-wrap"}
_LAYERED = {"transition", "animation", "background"}
_WHITE_SPACE = {
    "normal": "collapse wrap", "nowrap": "collapse nowrap", "pre": "preserve nowrap", "pre-wrap": "preserve wrap",
    "pre-line": "preserve-breaks wrap", "break-spaces": "break-spaces wrap",
}  # fmt: skip
_INITIAL = {"animation-delay": "0s", "font-stretch": "normal", "outline-color": "currentcolor", "column-width": "auto"}


@lru_cache(maxsize=65536)
def expand(name: str, value: str, folder: str = "") -> dict[str, str]:
    """Each longhand's value in canonical spelling; nothing if the browser drops the declaration.

    A shorthand that cannot be taken apart gives every longhand its own name and whole value.
    """
    names = longhands(name)
    try:
        pieces = parts(value, folder)
        if name.startswith("--") or is_substituted(value):
            text = " ".join(piece.text if name.startswith("--") else spelled(piece, False) for piece in pieces)
            whole = len(names) == 1 or (len(pieces) == 1 and name in _BY_SIDE)
            return dict.fromkeys(names, text if whole else f"{name}: {text}")
        if len(pieces) == 1 and (word := pieces[0].text.lower()) in WIDE_KEYWORDS:
            return {longhand: _wide_value(longhand, word) for longhand in names}
        if name not in PROPERTIES:
            return {}
        check(name, pieces)
        shares = {names[0]: pieces} if len(names) == 1 else _share(name.removeprefix("-webkit-"), names, pieces)
    except Invalid:
        return {}
    if shares is None:
        return dict.fromkeys(names, f"{name}: {' '.join(spelled(piece, True) for piece in pieces)}")
    return {each: _value(each, shares[each]) if each in shares else initial(each) for each in names}


def _value(longhand: str, pieces: list[Part]) -> str:
    text = canonical(longhand, pieces)
    if "-position-" in longhand:
        return {"left": "0%", "top": "0%", "center": "50%", "right": "100%", "bottom": "100%"}.get(text, text)
    return text


@cache
def initial(longhand: str) -> str:
    text = _INITIAL.get(longhand) or PROPERTIES[longhand].initial
    return _value(longhand, parts(text)) if text else "initial"


def _wide_value(longhand: str, word: str) -> str:
    if word == "unset":
        word = "inherit" if PROPERTIES[longhand].inherited else "initial"
    return initial(longhand) if word == "initial" else word


def _share(name: str, names: Sequence[str], pieces: list[Part]) -> Shares | None:
    """Which pieces go to which longhand. The others are reset."""
    if name in _BY_SIDE and _SLASH not in pieces:
        return _repeat(names, pieces)
    if len(names) == 2 and (name.endswith(_PAIRS) or name.endswith(_PAIR_ENDINGS)):
        return _repeat(names, pieces) if all(takes(names[0], piece) for piece in pieces) else None
    if name.startswith("border") and any(each.endswith("-style") for each in names):
        return _border(names, pieces)
    if name in _ANY_ORDER:
        return _any_order(names, pieces)
    if name in _LAYERED or name == "background-position":
        return _layers(names, pieces)
    if name == "flex":
        return _flex(names, pieces)
    if name == "font":
        return _font(pieces)
    if name == "white-space" and len(pieces) == 1 and (pair := _WHITE_SPACE.get(pieces[0].text.lower())):
        return {longhand: [part] for longhand, part in zip(names, parts(pair), strict=True)}
    if name in ("grid-row", "grid-column") and _SLASH in pieces:
        cut = pieces.index(_SLASH)
        return {names[0]: pieces[:cut], names[1]: pieces[cut + 1 :]}
    return None


def _repeat(names: Sequence[str], pieces: list[Part]) -> Shares:
    if len(pieces) > len(names) or not all(piece.kind == "other" or takes(names[0], piece) for piece in pieces):
        raise Invalid("a value that no side takes")
    while len(pieces) < len(names):  # a missing side copies the opposite one
        pieces = [*pieces, pieces[max(0, len(pieces) - 2)]]
    return {longhand: [piece] for longhand, piece in zip(names, pieces, strict=True)}


def _border(names: Sequence[str], pieces: list[Part]) -> Shares:
    shares = _any_order(("border-top-width", "border-top-style", "border-top-color"), pieces)
    if shares is None:
        raise Invalid("not a width, style or colour")
    by_part = {longhand.rpartition("-")[2]: share for longhand, share in shares.items()}
    return {
        each: by_part[part] for each in names if (part := each.rpartition("-")[2]) in by_part and "image" not in each
    }


def _any_order(names: Sequence[str], pieces: list[Part]) -> Shares | None:
    shares: Shares = {}
    # A longhand that takes any word, such as animation-name, gets the words that no other wants.
    by_choosiness = sorted(names, key=lambda longhand: "name" in accepted(longhand)[0])
    for piece in pieces:
        order = names if piece.text.lower() == "none" and names[0] == "transition-property" else by_choosiness
        taker = next((each for each in order if each not in shares and takes(each, piece)), None)
        if taker is None:
            return None
        shares[taker] = [piece]
    if "list-style-image" in shares and shares["list-style-image"][0].text.lower() == "none":
        shares.setdefault("list-style-type", shares["list-style-image"])
    return shares


def _layers(names: Sequence[str], pieces: list[Part]) -> Shares | None:
    layers: list[list[Part]] = [[]]
    for piece in pieces:
        if piece == _COMMA:
            layers.append([])
        else:
            layers[-1].append(piece)
    share = _background_layer if names[0].startswith("background") else _any_order
    settable = [each for each in names if not each.startswith(("animation-timeline", "animation-range"))]
    shared = [share(settable, layer) for layer in layers]
    shares: Shares = {}
    for longhand in settable:
        for layer in shared[-1:] if longhand == "background-color" else shared:
            if layer is None:
                return None
            value = layer.get(longhand) or parts(_INITIAL.get(longhand) or PROPERTIES[longhand].initial)
            shares[longhand] = [*shares[longhand], _COMMA, *value] if longhand in shares else value
    return shares


def _background_layer(names: Sequence[str], pieces: list[Part]) -> Shares | None:
    x, y, size = "background-position-x", "background-position-y", "background-size"
    cut = pieces.index(_SLASH) if _SLASH in pieces else len(pieces)
    position = [piece for piece in pieces[:cut] if takes(x, piece) or takes(y, piece)]
    sizes = [piece for piece in pieces[cut + 1 :] if takes(size, piece)]
    rest = [piece for piece in pieces if piece not in (*position, *sizes, _SLASH)]
    shares = _any_order([each for each in names if each not in (x, y, size)], rest) if rest else {}
    axes: list[list[Part]] = []
    for piece in position:  # with more than two pieces, an offset belongs to the edge before it
        if len(position) > 2 and axes and piece.kind != "word":
            axes[-1].append(piece)
        else:
            axes.append([piece])
    if shares is None or len(axes) > 2:
        return None
    if axes:
        first, second = [*axes, [Part("word", "center")]][:2]
        shares[x], shares[y] = (first, second) if takes(x, first[0]) and takes(y, second[0]) else (second, first)
    if sizes:
        shares[size] = sizes
    if "background-origin" in shares:
        shares.setdefault("background-clip", shares["background-origin"])
    return shares


def _flex(names: Sequence[str], pieces: list[Part]) -> Shares | None:
    if pieces[0].text.lower() == "none":
        pieces = [_ZERO, _ZERO, Part("word", "auto")]
    shares = _any_order(names, pieces)
    defaults = zip(names, ([_ONE], [_ONE], [Part("percentage", "0%")]), strict=True)
    return None if shares is None else {**dict(defaults), **shares}


def _font(pieces: list[Part]) -> Shares | None:
    cut = next((index for index, piece in enumerate(pieces) if takes("font-size", piece)), None)
    if cut is None:
        return None
    shares = _any_order(("font-style", "font-weight", "font-variant-caps", "font-stretch"), pieces[:cut])
    has_line_height = pieces[cut + 1 : cut + 2] == [_SLASH]
    family = pieces[cut + (3 if has_line_height else 1) :]
    if not family:
        raise Invalid("no font family")
    if shares is None:
        return None
    line_height = {"line-height": [pieces[cut + 2]]} if has_line_height else {}
    return {**shares, **line_height, "font-size": [pieces[cut]], "font-family": family}
