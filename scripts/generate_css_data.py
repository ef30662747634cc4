"""Write the tables in cascade/data: what Chromium accepts, with facts from the W3C's @webref/css.

npm pack @webref/css && tar xf webref-css-*.tgz
python -m scripts.generate_css_data package/css.json
"""

import json
import re
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright
from tinycss2.color3 import _EXTENDED_COLOR_KEYWORDS

from scripts.chromium_syntaxes import SYNTAXES
from scripts.value_grammar import NOTHING, PRIMITIVES, Writer, parse, with_references

OUTPUT = Path(__file__).parent.parent / "cascade/data"
KINDS = {
    "length": "2px", "negative": "-2px", "percentage": "2%", "number": "2.5", "integer": "2", "zero": "0",
    "color": "#123", "time": "2s", "angle": "2deg", "image": "linear-gradient(red, red)", "url": "url(a)",
    "string": '"ab"', "name": "tiebreak", "dashed": "--tiebreak", "easing": "steps(2)",
}  # fmt: skip
UNLISTED_KEYWORDS = """-webkit-box -webkit-inline-box -webkit-flex -webkit-inline-flex -webkit-fill-available
-webkit-fit-content -webkit-min-content -webkit-max-content -webkit-center -webkit-left -webkit-right -webkit-auto
-webkit-match-parent -webkit-grab -webkit-grabbing -webkit-zoom-in -webkit-zoom-out -webkit-optimize-contrast
-webkit-link -webkit-activelink -webkit-focus-ring-color -webkit-baseline-middle -webkit-isolate -webkit-plaintext
-webkit-isolate-override -webkit-xxx-large antialiased subpixel-antialiased inline-axis block-axis read-only
read-write read-write-plaintext-only drag no-drag element disc circle square before after logical visual overlay
lr lr-tb rl rl-tb tb tb-rl border padding content optimizespeed optimizequality after-white-space source-over
vertical-right slider-vertical context-fill context-stroke""".split()
UNLISTED_PSEUDOS = """:-webkit-any-link :-webkit-autofill :-webkit-drag :-webkit-full-screen :-webkit-full-page-media
:-webkit-full-screen-ancestor :-webkit-any() :horizontal :vertical :decrement :increment :start :end :double-button
:single-button :no-button :corner-present :window-inactive""".split()
PROBE = """([listed, keywords, kinds, pseudos]) => {
  const style = document.createElement("div").style;
  const dashed = (key) => key.replace(/^webkit/, "-webkit").replace(/[A-Z]/g, (c) => "-" + c.toLowerCase());
  const names = new Set(listed);
  for (const key in style) names.add(dashed(key));
  const properties = {};
  for (const name of [...names].sort().filter((name) => name !== "all" && CSS.supports(name, "initial"))) {
    style.cssText = `${name}: initial`;
    const takes = (value) => CSS.supports(name, value);
    const accepted = Object.keys(kinds).filter((kind) => takes(kinds[kind]));
    const counted = ["a 2", '"abcd" 2', "2px a", "x 2deg", "below 0 url(a) 2", "url(a) 1 1, auto"];
    if (counted.some(takes)) accepted.push("counts");
    const isColor = (word) => accepted.includes("color") && CSS.supports("color", word);
    const isPlain = (word) => !isColor(word) && takes(word);
    properties[name] = { longhands: [...style], kinds: accepted, keywords: keywords.filter(isPlain) };
  }
  const selects = (text) => CSS.supports(`selector(a${text})`);
  const filled = (pseudo) => ["a", "1", "ltr", "*", "select"].map((inner) => pseudo.replace("()", `(${inner})`));
  return {
    properties,
    colors: keywords.filter((word) => CSS.supports("color", word)),
    pseudos: pseudos.filter((pseudo) => filled(pseudo).some(selects)),
  };
}"""


def productions(webref, properties):
    """The tree of each property that Chromium knows, and of all that those name."""
    syntaxes = {f"<{e['name']}>": e["syntax"] for e in reversed(webref["types"] + webref["functions"]) if "syntax" in e}
    own = (entry for entry in webref["properties"] if "syntax" in entry and "legacyAliasOf" not in entry)
    syntaxes |= {f"<'{entry['name']}'>": entry["syntax"] for entry in own}
    syntaxes |= SYNTAXES
    found = {}

    def visit(name):
        plain = name if name in syntaxes else name.replace("-webkit-", "")
        if name not in found and plain in syntaxes:
            found[name] = NOTHING
            found[name] = with_references(parse(syntaxes[plain]), visit)
        is_list = name[1] == "'" and found.get(name, NOTHING)[0] == "#"  # naming a property means one of its items
        return found[name][-1] if is_list else name if name in found else NOTHING

    for name, entry in properties.items():
        if len(entry["longhands"]) == 1 and f"<'{name.removeprefix('-webkit-')}'>" not in syntaxes:  # an alias
            syntaxes.setdefault(f"<'{name}'>", syntaxes.get(f"<'{entry['longhands'][0]}'>", "<unsure>"))
        visit(f"<'{name}'>")
    return found


def refused(tab, writer, name):
    """The keywords and functions of a property's grammar that Chromium takes in no value."""
    values = writer.covering(f"<'{name}'>")
    taken = tab.evaluate("([name, all]) => all.filter((each) => CSS.supports(name, each))", [name, list(values)])
    words = set().union(*values.values()).difference(*map(values.get, taken), PRIMITIVES.values())
    return " ".join(sorted(word for word in words if re.match("-?[a-z]", word)))


def write_table(name, table):
    """One line an entry, so that a newer Chromium makes a readable diff."""

    def rows(entries):
        return "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(each)}" for key, each in entries.items()) + "\n}"

    parts = (f'"{key}": {rows(each) if isinstance(each, dict) else json.dumps(each)}' for key, each in table.items())
    (OUTPUT / name).write_text("{" + ",\n".join(parts) + "}\n", "utf-8")


def main():
    webref = json.loads(Path(sys.argv[1]).read_bytes())
    specified = {entry["name"]: entry for entry in webref["properties"]}
    grammar = " ".join(entry.get("syntax", "") for group in ("properties", "types") for entry in webref[group])
    words = set(re.findall(r"[a-z][a-z\d-]*", re.sub(r"<[^>]*>", " ", grammar.lower())))
    words -= {"initial", "inherit", "unset", "revert", "revert-layer", "revert-rule"}
    keywords = sorted(words | set(UNLISTED_KEYWORDS) | {name for name, _ in _EXTENDED_COLOR_KEYWORDS})
    pseudos = sorted({s["name"] for s in webref["selectors"] if s["name"].startswith(":")} | set(UNLISTED_PSEUDOS))
    with sync_playwright() as playwright:
        executable = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        tab = playwright.chromium.launch(executable_path=executable).new_page()
        tab.set_content("<!doctype html>")
        data = tab.evaluate(PROBE, [list(specified), keywords, KINDS, pseudos])
        initials = {name: entry.get("initial", "") for name, entry in specified.items()}
        valid = tab.evaluate("(all) => Object.keys(all).filter((name) => CSS.supports(name, all[name]))", initials)
        writer = Writer(dict(sorted(productions(webref, data["properties"]).items())))
        known = (name for name in data["properties"] if f"<'{name}'>" in writer.productions)
        refusals = {name: words for name in known if (words := refused(tab, writer, name))}

    for name, entry in data["properties"].items():
        facts = specified.get(name, {})
        if "name" in entry["kinds"]:  # any word passes, so ask the grammar which words are its own
            own = set(re.findall(r"[a-z][a-z-]*", facts.get("syntax", "")))
            entry["keywords"] = [word for word in entry["keywords"] if word in own & {"none", "auto", "normal"}]
        entry["kinds"], entry["keywords"] = " ".join(entry["kinds"]), " ".join(entry["keywords"])
        if entry["longhands"] == [name]:
            entry["initial"] = initials[name] if name in valid else ""
            entry["inherited"] = not facts.get("inherited", "yes").startswith("no")
            entry["group"] = facts.get("logicalPropertyGroup", "")
    write_table("css.json", {key: data[key] for key in ("colors", "pseudos", "properties")})
    write_table("grammar.json", {"productions": writer.productions, "refused": refusals})


if __name__ == "__main__":
    main()
