"""Parses a sheet, and after an edit only the blocks that the edit touched. Never raises."""

import posixpath
import re
from itertools import count

from msgspec.structs import replace

from tiebreak.cascade import conditions
from tiebreak.cascade.limits import MAX_DEPTH
from tiebreak.cascade.logic import ALWAYS, both, flag
from tiebreak.cascade.reuse import Earlier
from tiebreak.cascade.scanner import (
    COMMENT,
    SPACE,
    Invalid,
    Token,
    TooLarge,
    comma_separated,
    find,
    keyword,
    significant,
    skip,
    skip_trivia,
    source,
    split_tokens,
    tokenize,
    without_comments,
)
from tiebreak.cascade.selector_parser import Context, parse_selector
from tiebreak.cascade.selectors import Scope, Selector, serialize
from tiebreak.cascade.sheet import (
    ANONYMOUS,
    Anchor,
    Block,
    Branch,
    Declaration,
    Import,
    Keyframes,
    LayerMention,
    LayerPath,
    Place,
    Rule,
    Sheet,
    Surroundings,
)

_NAME = r"(?:[-\w]|[^\x00-\x7f]|\\[\da-fA-F]{1,6}\s?|\\[^\n])++"
_PROPERTY = re.compile(rf"({_NAME})(?:\s|{COMMENT})*+:")
_PLAIN_DECLARATION = re.compile(r"""\s*+([a-z-]++):\s*+((?:[^(){}\[\];"'\\/!]++|\([^(){}\[\]"'\\/]*+\))++)(?=[;}])""")
_AT_KEYWORD = re.compile(rf"@({_NAME})")
_IMPORTANT = re.compile(r"!\s*important\Z", re.I)
BETWEEN_BLOCKS = re.compile(rf"(?:\A\ufeff|[ \t\n\r\f]++|{COMMENT}|<!--|-->)*+")
_INTENDED = r"/\*[\s*!]*tiebreak:\s*intended\b"
_INTENDED_ANYWHERE = re.compile(_INTENDED, re.I)
_INTENDED_AT_LINE_END = re.compile(rf";?[ \t]*(?={_INTENDED}){COMMENT}(?=[ \t]*(?:[\r\n}}]|\Z))", re.I)
_CONDITIONS = {"media": conditions.media, "supports": conditions.supports, "container": conditions.container}
_anchors = count()


def parse_sheet(text: str, file: str, offset: int = 0, key: str = "", previous: Sheet | None = None) -> Sheet:
    parser = _SheetParser(text, key or file, file, Earlier(previous, text) if previous else None)
    position, top = 0, Surroundings(Context(module=file if file.lower().endswith(".module.css") else ""))
    while position < len(text) or not parser.blocks:  # even an empty sheet has a block, for findings to sit on
        position = parser.read(position, skip(BETWEEN_BLOCKS, text, position), top, "")
    return Sheet(parser.key, file, offset, text, parser.blocks, parser.starts)


def parse_declarations(text: str) -> tuple[Declaration, ...]:
    """The declarations of a style attribute."""
    parser = _BlockParser(_SheetParser(text, "", ""), 0, Anchor("", 0))
    return tuple(parser.contents(0, Surroundings(Context()), takes_declarations=True)[0])


def _layer_path(tokens: list[Token]) -> LayerPath:
    names = split_tokens(significant(tokens), ".")
    if any(len(name) != 1 or name[0].type != "ident" for name in names):
        raise Invalid("not a layer name")
    return tuple(name[0].value for name in names)


def _anonymous_layer(anchor: Anchor) -> LayerPath:
    return (f"{ANONYMOUS}{anchor.number}",)


def _marked(around: Surroundings, text: str, start: int, end: int) -> Surroundings:
    return replace(around, intended=True) if _INTENDED_ANYWHERE.search(text, start, end) else around


class _SheetParser:
    def __init__(self, text: str, key: str, file: str, earlier: Earlier | None = None) -> None:
        self.text, self.key, self.file, self.earlier = text, key, file, earlier
        self.blocks: list[Block] = []
        self.starts: list[int] = []

    def read(self, position: int, start: int, around: Surroundings, stops: str) -> int:
        """Adds the block whose rule is at `start`, or a run of old ones, and returns where that ends."""
        text, earlier, slot = self.text, self.earlier, len(self.blocks)
        if earlier and (run := earlier.unchanged(position, around)):
            self.blocks += run[0]
            self.starts += run[1]
            return run[2]
        self.starts.append(position)
        anchor = (earlier and earlier.anchor(start)) or Anchor(self.key, next(_anchors))
        at, parser = _AT_KEYWORD.match(text, start), _BlockParser(self, start, anchor)
        end = parser.rule(at, _marked(around, text, position, start), stops) if start < len(text) else start
        found = parser.rules, parser.keyframes, parser.links, parser.refusal, parser.skipped
        name = at[1].lower() if at else ""
        self.blocks.insert(slot, Block(anchor, around, end - position, start - position, name, *found))
        return end


class _BlockParser:
    rules: tuple[Rule, ...] = ()
    keyframes: tuple[Keyframes, ...] = ()
    links: tuple[Import | LayerMention, ...] = ()
    refusal: tuple[Place, str] | None = None
    skipped: str | None = None

    def __init__(self, sheet: _SheetParser, start: int, anchor: Anchor) -> None:
        self.sheet, self.text, self.start, self.anchor = sheet, sheet.text, start, anchor

    def place(self, start: int, end: int) -> Place:
        return Place(self.anchor, start - self.start, end - self.start)

    def contents(self, position: int, around: Surroundings, takes_declarations: bool) -> tuple[list[Declaration], int]:
        """Reads up to and including the closing brace."""
        text = self.text
        declarations: list[Declaration] = []
        while True:
            if takes_declarations and (plain := _PLAIN_DECLARATION.match(text, position)):
                value, inner = plain[2].rstrip(SPACE), around
                name, start, end, stop = plain[1], plain.start(1), plain.start(2) + len(value), plain.end()
                important = False
            else:
                start = skip_trivia(text, position)
                if text[start : start + 1] in "}":
                    return declarations, min(start + 1, len(text))
                if text[start] == ";" and takes_declarations:
                    position = start + 1
                    continue
                named = _PROPERTY.match(text, start) if takes_declarations else None
                stop = find(text, named.end(), ";}" if named[1].startswith("--") else ";{}") if named else start
                if not named or text.startswith("{", stop):
                    position = self.sheet.read(position, start, around, ";}" if takes_declarations else "}")
                    continue
                name = tokenize(named[1])[0].value if "\\" in named[1] else named[1]
                name = str(name) if named[1].startswith("--") else str(name).lower()
                value = without_comments(text[named.end() : stop]).rstrip(SPACE)
                end = named.end() + len(value)
                value, important = (each := _IMPORTANT.subn("", value))[0].strip(SPACE), bool(each[1])
                inner = _marked(around, text, position, stop)
            comment = _INTENDED_AT_LINE_END.match(text, stop)
            position = comment.end() if comment else stop + text.startswith(";", stop)
            folder = posixpath.dirname(self.sheet.file) if "url(" in value.lower() else ""
            intended = inner.intended or comment is not None
            declarations.append(Declaration(name, value, important, self.place(start, end), intended, folder))

    def rule(self, at: re.Match[str] | None, around: Surroundings, stops: str) -> int:
        """Reads an at-rule or a style rule, and returns where it ends."""
        text, start = self.text, self.start
        brace = find(text, start, "{" + stops + (";" if at else ""))
        has_body = text.startswith("{", brace)
        try:
            if around.depth >= MAX_DEPTH:
                raise TooLarge(f"rules nest more than {MAX_DEPTH} deep")
            if at:
                prelude = without_comments(text[at.end() : brace]).strip(SPACE)
                if has_body:
                    return self.at_rule(at[1].lower(), prelude, brace, around)
                self.statement(at[1].lower(), prelude, self.place(start, brace), around)
            elif has_body:
                branches = self.branches(start, brace, around.context)
                context = replace(around.context, parents=tuple(branch.selector for branch in branches))
                return self.body(brace, replace(around, context=context, branches=branches), has_selector=True)
        except Invalid as error:
            if isinstance(error, TooLarge):
                self.refusal = self.place(start, brace), str(error)
            self.skipped = text[start:brace]
        return self.end_of(brace)

    def end_of(self, brace: int) -> int:
        if self.text.startswith("{", brace):
            return min(find(self.text, brace + 1, "}") + 1, len(self.text))
        return brace + self.text.startswith(";", brace)

    def body(self, brace: int, inside: Surroundings, has_selector: bool = False) -> int:
        declarations, end = self.contents(brace + 1, replace(inside, depth=inside.depth + 1), bool(inside.branches))
        if declarations or has_selector:
            where = inside.condition, inside.at_rules, inside.layer, self.place(self.start, end)
            marks = has_selector, inside.intended, inside.at_rule_place
            self.rules = (Rule(inside.branches, tuple(declarations), *where, *marks),)
        return end

    def branches(self, start: int, end: int, context: Context) -> tuple[Branch, ...]:
        prelude = self.text[start:end]
        branches = []
        for first, last in comma_separated(without_comments(prelude)):
            written = prelude[first:last]
            selector = parse_selector(written, context)
            if selector is None:
                raise Invalid(written)
            shown = serialize(selector) if context.parents is not None or "/*" in written else " ".join(written.split())
            branches.append(Branch(selector, shown, self.place(start + first, start + last)))
        return tuple(branches)

    def at_rule(self, name: str, prelude: str, brace: int, around: Surroundings) -> int:
        if name in ("keyframes", "-webkit-keyframes") and not around.branches:
            return self.keyframes_rule(name, prelude, brace, around)
        inside = replace(around, at_rules=(*around.at_rules, " ".join(f"@{name} {prelude}".split())))
        inside = replace(inside, at_rule_place=Place(self.anchor, 0, len(self.text[self.start : brace].rstrip())))
        if around.context.parents is None:  # bare declarations count directly in @scope, but not in a group inside it
            inside = replace(inside, branches=())
        if name in _CONDITIONS:
            inside = replace(inside, condition=both(around.condition, _CONDITIONS[name](prelude)))
        elif name == "starting-style":
            inside = replace(inside, condition=both(around.condition, flag("starting style", False)))
        elif name == "layer":
            inside = replace(
                inside,
                layer=around.layer + (_layer_path(tokenize(prelude)) if prelude else _anonymous_layer(self.anchor)),
            )
            self.links = (LayerMention(inside.layer, around.condition, False),)
        elif name == "scope":
            context = Context(None, self.scope(prelude, around.context), around.context.module)
            root = parse_selector("&", context)
            assert root is not None
            inside = replace(inside, context=context, branches=(Branch(root, ":scope", self.place(self.start, brace)),))
        else:
            raise Invalid(name)
        return self.body(brace, inside)

    def scope(self, prelude: str, context: Context) -> Scope:
        def selectors(block: Token, within: Context) -> tuple[Selector, ...]:
            found = [parse_selector(source(group), within) for group in split_tokens(block.content)]
            if any(each is None or each.pseudo_element for each in found):
                raise Invalid(prelude)
            return tuple(replace(each, scope=None) for each in found if each)

        tokens = significant(tokenize(prelude))
        shape = [keyword(token) or token.type for token in tokens]
        if shape not in ([], ["() block"], ["to", "() block"], ["() block", "to", "() block"]):
            raise Invalid(prelude)
        if context.scope:  # Chromium then takes the roots from the outer scope, and passes over any style rule between
            context = replace(context, parents=None)
        scope = Scope(selectors(tokens[0], context) if len(tokens) % 2 else (), (), context.scope)
        return (
            replace(scope, limits=selectors(tokens[-1], Context(None, scope, context.module)))
            if "to" in shape
            else scope
        )

    def keyframes_rule(self, at_keyword: str, prelude: str, brace: int, around: Surroundings) -> int:
        tokens = significant(tokenize(prelude))
        if len(tokens) != 1 or tokens[0].type not in ("ident", "string"):
            raise Invalid(prelude)
        # Only the frames' declarations are wanted, so a parser of their own takes any rule nested in them.
        frame = _BlockParser(_SheetParser(self.text, "", self.sheet.file), self.start, self.anchor)
        frames, position = [], brace + 1
        while self.text.startswith("{", opening := find(self.text, position, "{}")):
            offsets = "".join(without_comments(self.text[position:opening]).lower().split())
            declarations, position = frame.contents(opening + 1, replace(around, depth=MAX_DEPTH), True)
            for offset in offsets.split(","):
                frames += [({"from": "0%", "to": "100%"}.get(offset, offset), each) for each in declarations]
        name = tokens[0].value + (f" ({around.context.module})" if around.context.module else "")
        where = around.condition, around.layer, self.place(self.start, brace)
        self.keyframes = (Keyframes(name, at_keyword != "keyframes", tuple(frames), *where, around.intended),)
        return min(opening + 1, len(self.text))

    def statement(self, name: str, prelude: str, place: Place, around: Surroundings) -> None:
        tokens = significant(tokenize(prelude))
        if name == "layer":
            paths = [_layer_path(group) for group in split_tokens(tokens)]
            self.links = tuple(LayerMention(around.layer + path, around.condition, True) for path in paths)
        elif name == "import" and tokens and not around.depth:
            self.links = (_import(tokens, place),)
        elif name != "charset":
            raise Invalid(name)


def _import(tokens: list[Token], place: Place) -> Import:
    address, *rest = tokens
    if address.type == "function" and address.lower_name == "url" and significant(address.arguments):
        address = significant(address.arguments)[0]
    if address.type not in ("url", "string"):
        raise Invalid("@import needs a URL")
    layer: LayerPath = ()
    condition, at_rules = ALWAYS, []
    if rest and "layer" in (keyword(rest[0]), getattr(rest[0], "lower_name", "")):
        token = rest.pop(0)
        layer = _anonymous_layer(place.anchor) if token.type == "ident" else _layer_path(token.arguments)
        at_rules.append(f"@layer {source(getattr(token, 'arguments', []))}".strip())
    if rest and getattr(rest[0], "lower_name", "") == "supports":
        test = f"({source(rest.pop(0).arguments)})"
        condition = conditions.supports(test)
        at_rules.append(f"@supports {test}")
    if rest:
        query = " ".join(source([token]) for token in rest)
        condition = both(condition, conditions.media(query))
        at_rules.append(f"@media {query}")
    return Import(address.value, condition, tuple(at_rules), layer, place)
