"""Write cascade/data/css.json: what Chromium accepts, with facts from the W3C's @webref/css.

npm pack @webref/css && tar xf webref-css-*.tgz
python scripts/generate_css_data.py package/css.json
"""

import json
import re
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright
from tinycss2.color3 import _EXTENDED_COLOR_KEYWORDS

OUTPUT = Path(__file__).parent.parent / "cascade/data/css.json"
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
vertical-right slider-vertical""".split()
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
    if (["a 2", '"abcd" 2', "2px a", "x 2deg", "below 0 url(a) 2"].some(takes)) accepted.push("counts");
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
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in data["properties"].items())
    lists = "".join(f'"{key}": {json.dumps(data[key])},\n' for key in ("colors", "pseudos"))
    OUTPUT.write_text(f'{{{lists}"properties": {{\n{rows}\n}}}}\n', "utf-8")


if __name__ == "__main__":
    main()
