"""What kind of quantity a number, a dimension or a calculation is."""

from tiebreak.cascade.scanner import Token, significant, split_tokens
from tiebreak.cascade.values import unit_kind

_ALIKE = {"calc": 1, "-webkit-calc": 1, "abs": 1, "clamp": 3, "mod": 2, "rem": 2, "min": 0, "max": 0}  # arguments


def quantity(token: Token, percentage: str = "percentage") -> str:
    """Such as "length". `percentage` is what one counts as. Empty if it is none, or we cannot tell."""
    if token.type == "dimension":
        return unit_kind(token.lower_unit)
    if token.type == "function" and token.lower_name in _ALIKE:
        kinds = [_sum(each, percentage) for each in split_tokens(token.arguments)]
        return kinds[0] if len(set(kinds)) == 1 and _ALIKE[token.lower_name] in (0, len(kinds)) else ""
    return {"number": "number", "percentage": percentage}.get(token.type, "")


def _sum(tokens: list[Token], percentage: str) -> str:
    terms: list[list[Token]] = [[]]
    for at, token in enumerate(tokens):
        is_spaced = [each.type for each in tokens[max(0, at - 1) : at + 2 : 2]] == ["whitespace"] * 2
        if is_spaced and token.type == "literal" and token.value in "+-":
            terms.append([])
        else:
            terms[-1].append(token)
    kinds = {_product(significant(term), percentage) for term in terms}
    return kinds.pop() if len(kinds) == 1 else ""


def _product(tokens: list[Token], percentage: str) -> str:
    kinds = [_sum(t.content, percentage) if t.type == "() block" else quantity(t, percentage) for t in tokens[::2]]
    if len(tokens) % 2 == 0 or "" in kinds or any(sign not in ("*", "/") for sign in tokens[1::2]):
        return ""
    factors = [(sign, kind) for sign, kind in zip(["*", *tokens[1::2]], kinds, strict=True) if kind != "number"]
    if not factors:
        return "number"
    return factors[0][1] if len(factors) == 1 and factors[0][0] == "*" else ""
