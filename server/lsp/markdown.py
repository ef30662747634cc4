"""Puts users' text into Markdown as text."""

import re


def escaped(text: str) -> str:
    return re.sub(r"([\\`*_{}\[\]<>()#!|~&$])", r"\\\1", " ".join(text.split()))


def code(text: str) -> str:
    text = " ".join(text.split())
    fence = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"


def link(label: str, uri: str) -> str:
    return f"[{escaped(label)}]({uri.replace('(', '%28').replace(')', '%29')})"


def as_plain_text(markdown: str) -> str:
    """For a client that shows no Markdown."""
    token = r"(?<!\\)(`+) ?(.+?) ?\1(?!`)|!\[[^\]]*\]\([^)]*\)|\[((?:\\.|[^\]\\])*)\]\([^)]*\)|\\(.)|\*\*"
    return re.sub(token, lambda match: match[2] or match[4] or (as_plain_text(match[3]) if match[3] else ""), markdown)
