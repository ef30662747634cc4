"""Parses Selectors 4 from tinycss2's tokens, with nesting resolved and exact specificity."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace
from tinycss2.nth import parse_nth

from tiebreak.cascade.limits import MAX_SELECTOR_SIZE
from tiebreak.cascade.properties import PSEUDOS
from tiebreak.cascade.scanner import Invalid, Token, TooLarge, keyword, significant, source, split_tokens, tokenize
from tiebreak.cascade.selectors import ANCHOR, LOCAL, SCOPE, Compound, Scope, Selector, Simple, Specificity

_COMBINATOR = re.compile(r" *([>+~]) *| +")
_COMPOUND = r"""(?:[\w.#:*-]++|\([\w.#:-]++\)|\[[\w*^$=-]++(?:"[\w-]*+")?\])++"""
_PLAIN_CHAIN = re.compile(rf"{_COMPOUND}(?:(?: *[>+~] *| +){_COMPOUND}){{1,99}}")
_PLAIN_CLASS = re.compile(r"\.[A-Za-z_][\w-]*", re.ASCII)
_LEGACY_ELEMENTS = {"before", "after", "first-line", "first-letter"}
_ALIASES = {"-webkit-any-link": "any-link", "-webkit-autofill": "autofill"}
_KIND_ORDER = {"tag": 0, "#": 1, ".": 2, "[": 3, ":": 4}
_NTH = {"first-child": "nth-child", "last-child": "nth-last-child"}
_NTH |= {"first-of-type": "nth-of-type", "last-of-type": "nth-last-of-type"}
_SHORT_NTH = {long: short for short, long in _NTH.items()}


class Context(Struct, frozen=True, cache_hash=True):
    """What surrounds a selector."""

    parents: tuple[Selector, ...] | None = None  # what & stands for
    scope: Scope | None = None
    module: str = ""  # the path of the CSS Module that its names are local to


TOP_LEVEL = Context()


def parse_selector(text: str, context: Context = TOP_LEVEL) -> Selector | None:
    """One complex selector, or None if Chromium would drop it."""
    if context.parents is not None and not (context.scope or context.module or "&" in text):
        parent, own = _parse("&", context), _parse(text, TOP_LEVEL)
        if parent and own and parent.size + own.size <= MAX_SELECTOR_SIZE:
            return _joined([parent, own], [" "])
    return _parse(text, context)


@lru_cache(maxsize=65536)
def _parse(text: str, context: Context) -> Selector | None:
    if context == TOP_LEVEL and _PLAIN_CHAIN.fullmatch(text):
        # A large sheet's selectors are built from few distinct compounds, so each is parsed once.
        pieces = _COMBINATOR.split(text)
        return _joined([_parse(piece, TOP_LEVEL) for piece in pieces[::2]], [each or " " for each in pieces[1::2]])
    if context == TOP_LEVEL and _PLAIN_CLASS.fullmatch(text):
        return Selector(((_name(".", text[1:]),),), (), (0, 1, 0))
    try:
        return _Parser(context).rule_selector(tokenize(text))
    except TooLarge:
        raise
    except Invalid:
        return None


def _joined(parts: list[Selector | None], between: list[str]) -> Selector | None:
    compounds: tuple[Compound, ...] = ()
    combinators: tuple[str, ...] = ()
    ids = classes = tags = size = 0
    pseudo_element = ""
    for part, combinator in zip(parts, (*between, ""), strict=True):
        if part is None or pseudo_element:
            return None
        compounds, combinators = compounds + part.compounds, (*combinators, *part.combinators, combinator)
        ids, classes, tags = ids + part.specificity[0], classes + part.specificity[1], tags + part.specificity[2]
        pseudo_element, size = part.pseudo_element, size + part.size
    return Selector(compounds, combinators[:-1], (ids, classes, tags), pseudo_element, None, size)


@lru_cache(maxsize=65536)
def _name(kind: str, name: str) -> Simple:
    """One object for each, so that sets of names compare by identity."""
    return Simple(kind, name)


def _is(token: Token, characters: str) -> bool:
    return bool(token.type == "literal" and token.value in characters.split())


def _heaviest(selectors: tuple[Selector, ...]) -> Specificity:
    return max((selector.specificity for selector in selectors), default=(0, 0, 0))


class _Chain:
    """A selector being built."""

    def __init__(self) -> None:
        self.compounds: list[list[Simple]] = [[]]
        self.combinators: list[str] = []
        self.weight = [0, 0, 0]
        self.pseudo_element = ""
        self.size = 0

    def weigh(self, specificity: Specificity) -> None:
        self.weight = [own + more for own, more in zip(self.weight, specificity, strict=True)]

    def add(self, simple: Simple, specificity: Specificity) -> None:
        self.compounds[-1].append(simple)
        self.size += 1 + sum(selector.size for selector in simple.selectors)
        self.weigh(specificity)

    def finish(self) -> Selector:
        if self.size > MAX_SELECTOR_SIZE:
            raise TooLarge(f"nesting expands this selector past {MAX_SELECTOR_SIZE:,} parts")
        compounds = tuple(
            tuple(sorted(dict.fromkeys(each), key=lambda s: (_KIND_ORDER[s.kind], s.name, s.value)))
            if len(each) > 1
            else tuple(each)
            for each in self.compounds
        )
        ids, classes, tags = self.weight
        return Selector(compounds, tuple(self.combinators), (ids, classes, tags), self.pseudo_element, None, self.size)


class _Parser:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.module = context.module
        self.is_anchored = False
        self.in_has = False

    def rule_selector(self, tokens: list[Token]) -> Selector:
        solid = significant(tokens)
        is_nested = self.context.parents is not None or self.context.scope is not None
        selector = None if is_nested and solid and _is(solid[0], "> + ~") else self.complex(tokens)
        if selector is None or (is_nested and not self.is_anchored):
            start = _Chain()
            self.nest(start)
            selector = self.complex(tokens, start)
        return replace(selector, scope=self.context.scope) if self.context.scope else selector

    def complex(self, tokens: list[Token], start: _Chain | None = None) -> Selector:
        """`start` is what a relative selector continues from."""
        chain, combinator, is_empty = start or _Chain(), " " if start else "", start is None
        pending = tokens[::-1]
        while pending:
            token = pending.pop()
            if token.type == "whitespace":
                combinator = combinator or ("" if is_empty else " ")
                continue
            if _is(token, "> + ~"):
                if is_empty or combinator.strip():
                    raise Invalid("a combinator needs a selector on each side")
                combinator = token.value
                continue
            if self.context.module and _is(token, ":") and pending and keyword(pending[-1]) in ("global", "local"):
                self.module = self.context.module if keyword(pending.pop()) == "local" else ""
                continue
            is_first = is_empty or bool(combinator)
            if combinator:
                if chain.pseudo_element:
                    raise Invalid("nothing follows a pseudo-element")
                chain.combinators.append(combinator)
                chain.compounds.append([])
            self.simple(chain, token, pending, is_first)
            combinator, is_empty = "", False
        if is_empty or combinator.strip() or not significant(tokens):
            raise Invalid("an empty selector")
        return chain.finish()

    def simple(self, chain: _Chain, token: Token, pending: list[Token], is_first: bool) -> None:
        if _is(token, ":") and pending:
            self.pseudo(chain, pending)
        elif chain.pseudo_element:
            raise Invalid("nothing follows a pseudo-element")
        elif _is(token, ".") and pending and pending[-1].type == "ident":
            chain.add(_name(".", self.local(pending.pop().value)), (0, 1, 0))
        elif token.type == "hash" and token.is_identifier:
            chain.add(_name("#", self.local(token.value)), (1, 0, 0))
        elif token.type == "ident" and is_first:
            chain.add(_name("tag", token.lower_value), (0, 0, 1))
        elif token.type == "[] block":
            chain.add(_attribute(significant(token.content)), (0, 1, 0))
        elif _is(token, "&"):
            self.is_anchored = True
            self.nest(chain)
        elif _is(token, "*") and is_first:
            if len(pending) > 1 and _is(pending[-1], "|"):  # any namespace, which is the default too
                pending.pop()
                self.simple(chain, pending.pop(), pending, True)
        else:
            raise Invalid(source([token]))

    def local(self, name: str) -> str:
        return name + LOCAL + self.module if self.module else name

    def nest(self, chain: _Chain) -> None:
        if self.context.parents is None:
            chain.add(SCOPE, (0, 0, 0))
        else:
            self.embed(chain, self.context.parents)

    def embed(self, chain: _Chain, selectors: tuple[Selector, ...]) -> None:
        """Adds :is(selectors), written out where that means the same, so that `&:hover` equals `.a:hover`."""
        matchable = tuple(replace(each, scope=None) for each in selectors if not each.pseudo_element)
        if len(matchable) != 1 or (matchable[0].combinators and chain.combinators):
            chain.add(Simple(":", "is", selectors=matchable), _heaviest(matchable))
            return
        only = matchable[0]
        chain.compounds[-1:] = [*map(list, only.compounds[:-1]), [*only.compounds[-1], *chain.compounds[-1]]]
        chain.combinators += only.combinators
        chain.size += only.size
        chain.weigh(only.specificity)

    def pseudo(self, chain: _Chain, pending: list[Token]) -> None:
        is_element = _is(pending[-1], ":") and len(pending) > 1 and pending.pop() is not None
        token = pending.pop()
        if token.type not in ("ident", "function"):
            raise Invalid("a pseudo-class needs a name")
        is_function = token.type == "function"
        name = token.lower_name if is_function else token.lower_value
        if self.context.module and is_function and name in ("global", "local"):
            outer, self.module = self.module, self.context.module if name == "local" else ""
            self.embed(chain, self.arguments(token.arguments))
            self.module = outer
            return
        is_element = is_element or name in _LEGACY_ELEMENTS
        colons = "::" if is_element else ":"
        is_vendor_part = is_element and not is_function and name.startswith("-webkit-")
        if not is_vendor_part and colons + name + "()" * is_function not in PSEUDOS:
            raise Invalid(f"unknown {colons}{name}")
        if is_element or chain.pseudo_element:
            self.pseudo_element(chain, colons + name, token.arguments if is_function else None)
        elif is_function:
            self.function(chain, name, token.arguments)
        else:
            self.is_anchored |= name == "scope" and self.context.parents is None
            chain.add(Simple(":", _ALIASES.get(name, name)), (0, 1, 0))

    def pseudo_element(self, chain: _Chain, name: str, arguments: list[Token] | None) -> None:
        """A pseudo-element, or a pseudo-class of one. Both are kept as text: they name another box."""
        box = chain.pseudo_element
        if box.endswith(("::before", "::after", "::first-line", "::first-letter")) and name != "::marker":
            raise Invalid(f"{name} cannot follow {box}")
        name = "::placeholder" if name == "::-webkit-input-placeholder" else name
        name = "::file-selector-button" if name == "::-webkit-file-upload-button" else name
        chain.pseudo_element += name if arguments is None else f"{name}({source(arguments)})"
        chain.weigh((0, 0, 1) if name.startswith("::") else (0, 1, 0))
        if name == "::slotted" and arguments is not None:
            chain.weigh(_heaviest(self.arguments(arguments)))

    def function(self, chain: _Chain, name: str, arguments: list[Token]) -> None:
        if name in ("is", "where"):
            selectors = self.arguments(arguments, forgiving=True)
            chain.add(Simple(":", name, selectors=selectors), _heaviest(selectors if name == "is" else ()))
        elif name == "has":
            if self.in_has:
                raise Invalid(":has() cannot nest")
            self.in_has = True
            try:
                selectors = self.arguments(arguments, relative=True)
            finally:
                self.in_has = False
            chain.add(Simple(":", name, selectors=selectors), _heaviest(selectors))
        elif name in ("not", "host", "host-context", "-webkit-any"):
            selectors = self.arguments(arguments)
            chain.add(Simple(":", name, selectors=selectors), (0, int(name != "not"), 0))
            chain.weigh(_heaviest(() if name == "-webkit-any" else selectors))
        elif name.startswith("nth-"):
            cut = next((at for at, token in enumerate(arguments) if keyword(token) == "of"), len(arguments))
            nth = _nth(arguments[:cut])
            selectors = self.arguments(arguments[cut + 1 :]) if cut < len(arguments) else ()
            if selectors and name.endswith("type"):
                raise Invalid(f":{name}() takes no selector")
            is_short = nth == (0, 1) and not selectors
            chain.add(
                Simple(":", _SHORT_NTH[name]) if is_short else Simple(":", name, "", "", selectors, nth), (0, 1, 0)
            )
            chain.weigh(_heaviest(selectors))
        elif significant(arguments):
            chain.add(Simple(":", name, value=source(arguments).lower()), (0, 1, 0))
        else:
            raise Invalid(f":{name}() needs an argument")

    def arguments(self, tokens: list[Token], forgiving: bool = False, relative: bool = False) -> tuple[Selector, ...]:
        selectors = []
        for group in split_tokens(tokens):
            start = _Chain() if relative else None
            if start:
                start.add(ANCHOR, (0, 0, 0))
            try:
                selector = self.complex(group, start)
                if selector.pseudo_element:
                    raise Invalid("a pseudo-element cannot be an argument")
                selectors.append(selector)
            except Invalid as error:
                if not forgiving or isinstance(error, TooLarge):
                    raise
        return tuple(selectors)


def _nth(tokens: list[Token]) -> tuple[int, int]:
    try:
        nth: tuple[int, int] | None = parse_nth(tokens)
    except (StopIteration, AttributeError) as error:  # tinycss2 runs off the end of "" and "+"
        raise Invalid("an empty An+B") from error
    if nth is None:
        raise Invalid(source(tokens))
    return nth


def as_nth(simple: Simple) -> tuple[str, tuple[int, int]] | None:
    """The :nth-*() name and An+B that a structural pseudo-class stands for."""
    if simple.nth:
        return simple.name, simple.nth
    return (_NTH[simple.name], (0, 1)) if simple.kind == ":" and simple.name in _NTH else None


def _attribute(tokens: list[Token]) -> Simple:
    if len(tokens) > 2 and _is(tokens[0], "*") and _is(tokens[1], "|"):
        tokens = tokens[2:]
    if len(tokens) == 1 and tokens[0].type == "ident":
        return Simple("[", tokens[0].lower_value)
    if len(tokens) in (3, 4) and tokens[0].type == "ident" and _is(tokens[1], "= ~= |= ^= $= *="):
        flag = keyword(tokens[3]) if len(tokens) == 4 else ""
        if tokens[2].type in ("ident", "string") and (len(tokens) == 3 or flag == "i"):
            return Simple("[", tokens[0].lower_value, tokens[1].value + flag, tokens[2].value)
    raise Invalid(source(tokens))
