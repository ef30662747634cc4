#!/usr/bin/env python3
"""The plain way to take a snapshot: the oracle for digests and the baseline for speed.

    python plain_snapshot.py ROOT [--inventory FILE] [--dump FILE] [--baseline FILE]

Each page and variant gets a new browser context and a new page load, and every property
of every element is read. docs/snapshot-format.md is the specification. Needs playwright
and a Chromium on PATH.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

PREPARE = """([markup, donor, rootClass]) => {
  const parse = (text) => new DOMParser().parseFromString(text, "text/html");
  const all = (doc, selector) => [...doc.querySelectorAll(selector)];
  const doc = parse(markup);
  all(doc, "script").forEach((node) => node.remove());
  all(doc, "[autofocus]").forEach((node) => node.removeAttribute("autofocus"));
  if (donor) {
    all(doc, "link[rel=stylesheet]").forEach((node) => node.remove());
    doc.head.append(...all(parse(donor), "link[rel=stylesheet]"));
  }
  doc.documentElement.className = rootClass;
  return (doc.doctype ? new XMLSerializer().serializeToString(doc.doctype) : "") + doc.documentElement.outerHTML;
}"""

MEASURE = r"""([page, properties]) => {
  const FONT = ["family", "size", "weight", "style", "stretch", "variant"].map((part) => "font-" + part);
  const found = {};

  const lineHeight = (style) => {
    const probe = document.body.appendChild(document.createElement("div"));
    probe.style.cssText = "all: initial; position: absolute; height: 1lh";
    [...FONT, "line-height"].forEach((name) => probe.style.setProperty(name, style.getPropertyValue(name)));
    const height = parseFloat(getComputedStyle(probe).height);
    probe.remove();
    return height;
  };

  const sample = (element, entry) => {
    document.body.getBoundingClientRect();
    document.getAnimations().forEach((a) => (a instanceof CSSTransition ? a.finish() : (a.pause(), (a.currentTime = 0))));
    const style = getComputedStyle(element, entry.pseudo);
    const record = Object.fromEntries(properties.map((name) => [name, style.getPropertyValue(name)]));
    if ("font-family" in record) {
      const families = record["font-family"].split(", ");
      record["font-family"] = families.map((f) => (f === "BlinkMacSystemFont" ? '"system-ui"' : f)).join(", ");
    }
    for (const name of (entry.lineRelativeProperties ?? []).filter((name) => record[name]?.endsWith("px")))
      record[name] = +(parseFloat(record[name]) / lineHeight(style)).toFixed(6) + "lh";
    for (const name of entry.custom ? style : [])
      if (name.startsWith("--")) record[name] = style.getPropertyValue(name).trim();
    return record;
  };

  for (const entry of page.elements ?? []) {
    const element = document.querySelector(entry.selector);
    if (!element) continue;
    const chain = entry.unhide ? [...document.querySelectorAll("body, body *")].filter((n) => n.contains(element)) : [];
    const byClass = chain.filter((node) => node.classList.contains("hidden"));
    const byAttribute = chain.filter((node) => node.hasAttribute("hidden"));
    const hide = (on) => {
      byClass.forEach((node) => node.classList.toggle("hidden", on));
      byAttribute.forEach((node) => node.toggleAttribute("hidden", on));
    };
    hide(false);
    found[entry.key] = sample(element, entry);
    hide(true);
  }

  for (const selector of page.bench ?? []) {
    const chain = selector.match(/[^\s>]+/g).map((compound) => {
      const node = document.createElement(compound.match(/^[a-z][\w-]*/i)?.[0] ?? "div");
      for (const [, id, cls, name, value] of compound.matchAll(/#([\w-]+)|\.([\w-]+)|\[([^\]=]+)(?:=["']?(.*?)["']?)?\]/g))
        id ? (node.id = id) : cls ? node.classList.add(cls) : node.setAttribute(name, value ?? "");
      return node;
    });
    const leaf = chain.reduce((parent, child) => parent.appendChild(child));
    document.body.append(chain[0]);
    found[selector] = sample(leaf, {});
    chain[0].remove();
  }
  return JSON.stringify(found);
}"""

POLICY = "default-src 'none'; style-src 'self' 'unsafe-inline'"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def root_class(variant):
    theme = ["light"] if variant.get("theme") == "light" else []
    density = variant.get("density", "comfortable")
    return " ".join(theme + ([] if density == "comfortable" else [f"density-{density}"]))


def answer(markup, headers, route):
    route.fulfill(body=markup, headers=headers)


def capture(root, inventory):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=root))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    snapshot = {}
    with sync_playwright() as playwright:
        executable = (
            os.environ.get("TIEBREAK_BROWSER") or shutil.which("chromium-headless-shell") or shutil.which("chromium")
        )
        browser = playwright.chromium.launch(executable_path=executable, args=["--hide-scrollbars"])
        scratch = browser.new_page()
        for page in inventory["pages"]:
            url = f"http://127.0.0.1:{server.server_port}{page['url']}"
            sources = [
                path and (root / path.lstrip("/")).read_text("utf-8")
                for path in (page["url"], page.get("stylesheetsFrom"))
            ]
            for variant in inventory["variants"]:
                markup = scratch.evaluate(PREPARE, [*sources, root_class(variant)])
                context = browser.new_context(
                    viewport={"width": variant["width"], "height": variant["height"]},
                    has_touch=variant.get("touch", False),
                    color_scheme=variant.get("colorScheme", "dark"),
                    reduced_motion="no-preference",
                    forced_colors="none",
                    device_scale_factor=1,
                )
                tab = context.new_page()
                context.new_cdp_session(tab).send(
                    "Page.setFontFamilies", {"fontFamilies": {"standard": "Times New Roman"}}
                )
                headers = {"content-type": "text/html; charset=utf-8", "content-security-policy": POLICY}
                tab.route(url, partial(answer, markup, headers))
                tab.goto(url)
                records = json.loads(tab.evaluate(MEASURE, [page, inventory["properties"]]))
                snapshot.setdefault(page["name"], {})[variant["name"]] = records
                context.close()
    return snapshot


def short_hash(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def baseline(snapshot):
    def by_element(variants):
        keys = {key for records in variants.values() for key in records}
        return {key: short_hash({v: r[key] for v, r in variants.items() if key in r}) for key in keys}

    return {
        "digest": short_hash(snapshot),
        "elements": {page: by_element(variants) for page, variants in snapshot.items()},
        "variants": {page: {v: short_hash(r) for v, r in variants.items()} for page, variants in snapshot.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("--inventory", type=Path)
    parser.add_argument("--dump", type=Path)
    parser.add_argument("--baseline", type=Path)
    args = parser.parse_args()
    inventory = args.inventory or args.root / "tests/css_snapshot/inventory.json"
    snapshot = capture(args.root, json.loads(inventory.read_bytes()))
    hashes = baseline(snapshot)
    for path, value in ((args.dump, snapshot), (args.baseline, hashes)):
        if path:
            path.write_text(json.dumps(value, indent=1, sort_keys=True) + "\n", "utf-8")
    print(hashes["digest"])


if __name__ == "__main__":
    sys.exit(main())
