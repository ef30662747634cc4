"""Reads value definition syntax into the trees of cascade/grammar.py, and writes values from them."""

import re
from itertools import chain

_TOKEN = re.compile(r"<[^>]*>|'[^']*'|\|\||&&|\{[\d,]+\}|[\w-]+\(?|\S")
_COMBINATORS = (("|", "one"), ("||", "some"), ("&&", "all"))
_TIMES = {"?": (0, 1), "*": (0, None), "+": (1, None), "#": (1, None)}
PRIMITIVES = {
    "length": "2px", "percentage": "2%", "length-percentage": "2px", "number": "1", "integer": "2", "zero": "0",
    "angle": "2deg", "angle-percentage": "2deg", "time": "2s", "resolution": "2x", "flex": "2fr", "hex-color": "#123",
    "string": '"abcd"', "url": "url(a)", "custom-ident": "tiebreak", "ident": "tiebreak", "dashed-ident": "--tiebreak",
}  # fmt: skip
NOTHING = ["one"]


def parse(syntax):
    tokens = _TOKEN.findall(syntax)[::-1]

    def combined(level=0):
        if level == len(_COMBINATORS):
            items = []
            while tokens and tokens[-1] not in ("|", "||", "&&", "]", ")"):
                items.append(multiplied(term()))
            return items[0] if len(items) == 1 else ["each", *items]
        items = [combined(level + 1)]
        while tokens[-1:] == [_COMBINATORS[level][0]] and tokens.pop():
            items.append(combined(level + 1))
        return items[0] if len(items) == 1 else [_COMBINATORS[level][1], *items]

    def term():
        token = tokens.pop()
        if token == "'['":
            inside = multiplied(term())
            return tokens.pop() and ["[]", inside]
        if token == "[" or token.endswith("("):
            inside = combined()
            tokens.pop()
            return inside if token == "[" else ["()", token[:-1].lower(), inside]
        if bounded := re.fullmatch(r"<([\w-]+) *\[(.*),(.*)\]>", token):
            bounds = (None if "∞" in each else float(re.sub("[a-z%]", "", each)) for each in bounded.groups()[1:])
            return ["within", bounded[1], *bounds]
        return token if token[0] == "<" else token.strip("'").lower()

    def multiplied(node):
        while tokens and re.fullmatch(r"[?*+#!]|\{[\d,]+\}", tokens[-1]):
            sign = tokens.pop()
            count = tokens.pop() if sign == "#" and tokens and re.match(r"\{\d", tokens[-1]) else sign
            least, comma, most = count.strip("{}").partition(",")
            if sign == "!":
                node = ["!", node]
            else:
                bounds = _TIMES.get(count) or (int(least), int(most) if most else None if comma else int(least))
                node = ["#" if sign == "#" else "*", *bounds, node]
        return node

    return combined()


def with_references(node, replace):
    """The tree with `replace` applied to each <name> that is no primitive."""
    if isinstance(node, list):
        return [node[0], *(with_references(each, replace) for each in node[1:])]
    is_reference = isinstance(node, str) and len(node) > 2 and node[0] == "<" and node[1:-1] not in PRIMITIVES
    return replace(node) if is_reference else node


def _text(words):
    """Commas beside nothing are left out, as the syntax requires."""
    text = re.sub(r"( ,)+", " ,", " " + " ".join(words))
    return re.sub(r"^ ,|(?<=\() ,| ,(?= \)|$)", "", text).strip()


class Writer:
    """Values are lists of words until they are written out."""

    def __init__(self, productions):
        self.productions = productions
        self.shortest = {}
        while True:
            found = {name: self._shortest(node) for name, node in productions.items()}
            if found == self.shortest:
                break
            self.shortest = found

    def _leaf(self, node):
        if isinstance(node, list):
            return [re.sub(r"\d", f"{node[2]:g}", PRIMITIVES[node[1]]) if node[2] else PRIMITIVES[node[1]]]
        return [PRIMITIVES.get(node[1:-1], node) if node[0] == "<" else node]

    def _shortest(self, node):
        if isinstance(node, str) and node in self.productions:
            return self.shortest.get(node)
        if isinstance(node, str) or node[0] == "within":
            return self._leaf(node)
        if node[0] in ("one", "some"):
            return min((each for each in map(self._shortest, node[1:]) if each is not None), key=len, default=None)
        if node[0] in ("*", "#") and not node[1]:
            return []
        if node[0] == "!":
            return next((each for each in self._covering(node[1], set(self.productions)) if each), None)
        parts = [self._shortest(each) for each in (node[1:] if node[0] in ("each", "all") else node[-1:])]
        return None if None in parts else self._wrapped(node, list(chain(*parts)))

    @staticmethod
    def _wrapped(node, words):
        if node[0] in ("*", "#"):
            return words + ([","] * (node[0] == "#") + words) * (node[1] - 1)
        if node[0] == "()":
            return [f"{node[1]}(", *words, ")"]
        return ["[", *words, "]"] if node[0] == "[]" else words

    def _covering(self, node, seen):
        if isinstance(node, str) and node in self.productions:
            if node in seen:
                return [each for each in [self.shortest.get(node)] if each is not None]
            seen.add(node)
            return self._covering(self.productions[node], seen)
        if isinstance(node, str) or node[0] == "within":
            return [self._leaf(node)]
        if node[0] in ("one", "some"):
            return [words for each in node[1:] for words in self._covering(each, seen)]
        if node[0] not in ("each", "all"):
            return [self._wrapped(node, words) for words in self._covering(node[-1], seen)]
        parts = [self._shortest(each) for each in node[1:]]
        return [
            list(chain(*parts[:at], words, *parts[at + 1 :]))
            for at, each in enumerate(node[1:] if None not in parts else ())
            for words in self._covering(each, seen)
        ]

    def covering(self, name):
        """Short values that between them take every alternative, each with its words."""
        return {_text(words): set(words) for words in self._covering(name, set())}

    def random(self, name, rng):
        def write(node, depth):
            if isinstance(node, str) and node in self.productions:
                return write(self.productions[node], depth + 1) if depth < 9 else self.shortest[node] or ["?"]
            if isinstance(node, str) or node[0] == "within":
                return self._leaf(node)
            items = node[1:] if node[0] in ("one", "some", "each", "all") else node[-1:]
            if node[0] in ("*", "#"):
                items = ([*items, *[","] * (node[0] == "#")] * rng.randint(node[1], node[2] or node[1] + 2)) or [""]
                items = items[: -1 if node[0] == "#" else None]
            elif node[0] != "each" and items:
                count = {"some": rng.randint(1, min(3, len(items))), "all": len(items)}.get(node[0], 1)
                items = rng.sample(items, count)
            words = [word for each in items if each for word in write(each, depth)]
            return words if node[0] in ("*", "#") else self._wrapped(node, words)

        return _text(write(name, 0))
