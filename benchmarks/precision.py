"""Static findings against Chromium on real packages, vendor filtering off: python -m benchmarks.precision [INPUT...]

Chromium says which rules match each element and what each declares. Two rules tie if they weigh the same, are the
last of the heaviest for a longhand, and exchanging their values changes the element's computed value.
"""

import asyncio
import random
import shutil
import subprocess
import sys
from collections import Counter, defaultdict

from msgspec import json
from msgspec.structs import replace

from benchmarks.common import PACKAGES, admin_lte, npm, scratch_folder
from tests.support.cascades import Oracle
from tests.support.projects import write
from tiebreak.capture.bench import FORCE, FORCED_STATES
from tiebreak.capture.studio import Studio
from tiebreak.capture.tab import script
from tiebreak.capture.targets import bench_target
from tiebreak.cascade.logic import example
from tiebreak.cascade.selectors import serialize
from tiebreak.server.settings import Settings
from tiebreak.server.workspace import Workspace

SAMPLE, SEED = 300, 414
VITE_APP = {
    "index.html": '<!doctype html><div id="app"></div><script type="module" src="/src/main.js"></script>',
    "src/main.js": 'import "bootstrap/dist/css/bootstrap.css";\nimport "./app.css";\nimport "./page.js";',
    "src/app.css": ".brand { color: #712cf9; font-size: 1.5rem } .tile { border-radius: 1rem; border: 0 } .cta { padding: 1rem }",
    "src/page.js": """document.querySelector("#app").innerHTML = `
      <nav class="navbar navbar-expand-lg bg-body-tertiary"><a class="navbar-brand brand" href="#">Shop</a>
        <ul class="navbar-nav nav-pills"><li class="nav-item"><a class="nav-link active" href="#">Home</a></li></ul></nav>
      <main class="container py-4"><div class="row g-3"><div class="col-12 col-md-6 col-lg-4"><div class="card tile h-100">
        <div class="card-body"><h2 class="card-title h5 mb-3">Mug</h2><p class="card-text text-muted small">Stoneware</p>
        <div class="input-group input-group-sm"><input class="form-control form-control-lg" placeholder="1">
        <button class="btn btn-primary btn-lg cta">Buy</button></div></div></div></div></div>
      <div class="alert alert-warning alert-dismissible fade show"><button class="btn-close"></button></div>
      <table class="table table-striped table-sm table-bordered"><tbody><tr><td class="p-2 px-3">1</td></tr></tbody></table></main>`;""",
}


def django(folder):
    if not (PACKAGES / "django").exists():
        subprocess.run(
            [shutil.which("pip"), "install", "-q", "--no-deps", "-t", PACKAGES / "django", "django==5.2.*"], check=True
        )
    return shutil.copytree(PACKAGES / "django/django/contrib/admin", folder)


def vite(folder):
    shutil.copytree(*npm("bootstrap@5.3"), folder / "node_modules/bootstrap")
    return write(folder, VITE_APP)


INPUTS = {"adminlte": lambda folder: admin_lte(folder, "adminlte.css"), "django": django, "vite": vite}

# Every rule is inserted by itself, with its selectors resolved and its at-rules around it, so each can be found again.
PAGE = """([rules, forcing, source]) => {
  const forced = (0, eval)(source)(forcing).forced;
  const standIn = ([text]) => text.replace(/::(-webkit-[\\w-]+)$/, `:where([${forcing.prefix}part="$1"])::after`);
  const sheet = new CSSStyleSheet();
  const leaves = rules.map(([around, selectors, declarations]) => {
    const text = around.reduceRight((inner, at) => `${at}{${inner}}`, `${forced(selectors.map(standIn).join())}{${declarations.join(";")}}`);
    try { sheet.insertRule(text, sheet.cssRules.length); } catch { return null; }
    let leaf = sheet.cssRules[sheet.cssRules.length - 1];
    while (leaf && !leaf.style) leaf = leaf.cssRules[0];
    return leaf;
  });
  document.adoptedStyleSheets = [sheet];
  const finish = () => document.getAnimations().forEach((a) => (a instanceof CSSTransition ? a.finish() : (a.pause(), (a.currentTime = 0))));
  const read = (element, box, name) => {
    finish();
    return box || name.startsWith("--") ? getComputedStyle(element, box).getPropertyValue(name) : element.computedStyleMap().getAll(name).join();
  };
  const exchanged = (loser, text, winner, work) => {
    const [a, b] = [leaves[loser], leaves[winner]];
    let top = b;
    while (top.parentRule) top = top.parentRule;
    let copy = `${a.selectorText}{${text}}`;
    for (let at = a.parentRule; at; at = at.parentRule) copy = `${at.cssText.split("{")[0]}{${copy}}`;
    const index = sheet.insertRule(copy, [...sheet.cssRules].indexOf(top) + 1);
    try { return work(); } finally { sheet.deleteRule(index); }
  };
  const build = (spec) => {
    const node = document.createElement(spec.tag);
    for (const name in spec.attributes) try { node.setAttribute(name, spec.attributes[name]); } catch {}
    node.append(spec.text ?? "", ...(spec.children ?? []).map(build));
    if (spec.is_subject) window.subject = node;
    return node;
  };
  const mount = (tree) => document.documentElement.replaceWith(build(tree));
  const holds = (leaf) => { for (let at = leaf.parentRule; at; at = at.parentRule)
    if (at.media ? !matchMedia(at.media.mediaText).matches : !(at instanceof CSSSupportsRule && CSS.supports(at.conditionText))) return false;
    return true; };
  window.probe = {
    mount,
    swap({ loser, text, winner, box, names, hosts }) {
      if (!leaves[loser] || !leaves[winner]) return "rule dropped";
      const isStaged = () => hosts.every((host) => subject.matches(forced(host)));
      for (const node of window.toggled ? window.hosts : []) { // on the nearest element where it makes both match
        const kept = node.getAttribute("class");
        if (!isStaged()) node.classList.add(toggled);
        if (!isStaged()) kept === null ? node.removeAttribute("class") : node.setAttribute("class", kept);
      }
      if (!isStaged()) return "not staged";
      const values = () => names.map((name) => read(subject, box, name)).join(), before = values();
      return exchanged(loser, text, winner, values) !== before ? "confirmed" : "same value";
    },
    all() {
      finish();
      const names = [...new Set(leaves.flatMap((leaf) => [...(leaf?.style ?? [])]))];
      return [...document.querySelectorAll("*")].flatMap((element) => [null, "::before", "::after"].map((box) => {
        const style = getComputedStyle(element, box);
        return box && style.content === "none" ? "" : names.map((name) => style.getPropertyValue(name)).join();
      }));
    },
    deleting(dead) {
      const before = this.all();
      const kept = dead.map(([rule]) => leaves[rule]?.style.cssText);
      dead.forEach(([rule, rest]) => leaves[rule] && (leaves[rule].style.cssText = rest));
      const changed = this.all().filter((each, at) => each !== before[at]).length;
      dead.forEach(([rule], at) => leaves[rule] && (leaves[rule].style.cssText = kept[at]));
      return [changed, before.length];
    },
    ties(seen) {
      const claims = new Map();
      rules.forEach(([, selectors], index) => {
        for (const [text, weight] of leaves[index] && holds(leaves[index]) ? selectors : [])
          for (const element of text.includes("::") ? [] : document.querySelectorAll(text))
            claims.set(element, (claims.get(element) ?? new Map()).set(index, Math.max(weight, claims.get(element)?.get(index) ?? 0)));
      });
      const found = new Map();
      for (const [element, weights] of claims) {
        const best = new Map();
        for (const [index, weight] of weights) for (const name of leaves[index].style) {
          const rank = weight + (leaves[index].style.getPropertyPriority(name) ? 1e9 : 0);
          if (rank > (best.get(name)?.rank ?? -1)) best.set(name, { rank, tied: [] });
          if (rank === best.get(name).rank) best.get(name).tied.push(index);
        }
        for (const [name, { tied }] of best) for (const loser of tied.slice(0, -1)) {
          const key = `${loser} ${tied.at(-1)}`, [a, b] = [leaves[loser].style, leaves[tied.at(-1)].style];
          const value = a.getPropertyValue(name);
          if (found.has(key) || seen.includes(key) || (value && value === b.getPropertyValue(name)) || element.style?.getPropertyValue(name)) continue;
          (probe.tried ??= new Map()).set(key + name, (probe.tried.get(key + name) ?? 0) + 1);
          if (probe.tried.get(key + name) > 1) continue;
          const before = read(element, null, name);
          if (exchanged(loser, a.cssText, tied.at(-1), () => read(element, null, name)) !== before) found.set(key, name);
        }
      }
      return [...found];
    },
  };
}"""


class Stage:
    """One cascade, loaded in Chromium."""

    def __init__(self, analysis, cascade, oracle):
        self.analysis, self.oracle, self.session = analysis, oracle, None
        sheets = [(load, analysis.index.sheets[load.sheet]) for load in cascade.loads]
        self.rules = [(load, rule) for load, sheet in sheets for rule in sheet.rules]
        self.number = {rule: number for number, (_, rule) in enumerate(self.rules)}

    async def load(self):
        def weight(selector):
            return sum(count * 1000**power for power, count in enumerate(reversed(selector.specificity)))

        rules = [
            [
                load.at_rules + rule.at_rules,
                [[serialize(b.selector), weight(b.selector)] for b in rule.branches],
                [d.text for d in rule.declarations],
            ]
            for load, rule in self.rules
        ]
        await self.oracle.load({"index.html": "<!doctype html>"})
        await self.oracle.page.evaluate(
            f"(text) => ({PAGE})(JSON.parse(text))",
            json.encode([rules, {"states": FORCED_STATES, "prefix": FORCE}, script("sheets")]).decode(),
        )

    async def call(self, method, argument):
        return await self.oracle.page.evaluate(
            f"(text) => probe.{method}(JSON.parse(text))", json.encode(argument).decode()
        )

    def tree(self, element, subject=None):
        forest = self.analysis.subjects.forest
        own = forest.elements[element]
        attributes = own.attributes | ({"class": " ".join(own.classes)} if own.classes else {})
        children = [
            self.tree(child, subject)
            for child in forest.children.get(element, ())
            if forest.elements[child].tag not in ("link", "style", "script", "iframe")
        ]
        text = "x" * (own.has_text and not children)
        return {
            "tag": own.tag or "div",
            "attributes": attributes,
            "children": children,
            "text": text,
            "is_subject": element == subject,
        }

    def page_of(self, element, subject=None):
        tree = self.tree(self.analysis.subjects.forest.lineage(element)[-1], subject)
        return tree if tree["tag"] == "html" else {"tag": "html", "children": [{"tag": "body", "children": [tree]}]}

    async def touch(self, is_on):
        """Emulation ends with the session that began it."""
        if self.session:
            await self.session.detach()
        self.session = await self.oracle.page.context.new_cdp_session(self.oracle.page) if is_on else None
        if self.session:
            await self.session.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    async def swap(self, tie):
        """Stages the situation that the finding names, and moves the loser after the winner."""
        values, page = example(tie.situation), self.oracle.page
        await page.set_viewport_size(
            {"width": int(values.get("width", 1000)), "height": int(values.get("height", 700))}
        )
        await page.emulate_media(
            media=values.get("medium", "screen"),
            color_scheme=values.get("prefers-color-scheme", "light"),
            reduced_motion=values.get("prefers-reduced-motion", "no-preference"),
            forced_colors=values.get("forced-colors", "none"),
        )
        await self.touch(values.get("pointer") == "coarse" or values.get("hover") == "none")
        targets = [bench_target(serialize(each.candidate.match.selector)) for each in (tie.loser, tie.winner)]
        if any(isinstance(each, str) for each in targets):
            return "not staged"
        pair = {
            "loser": self.number[tie.loser.rule],
            "winner": self.number[tie.winner.rule],
            "text": tie.loser.declaration.text,
        }
        names = [name for name in tie.loser.declaration.longhands if name in tie.winner.declaration.longhands]
        hosts = [each.verify for each in targets]
        question = pair | {"box": targets[0].pseudo, "names": [tie.longhand, *names], "hosts": hosts}
        toggles = [each for each in self.analysis.linked.toggles if values.get(f".{each.name}") and each.target]
        verdict, trees = (
            "not staged",
            (
                [placed for each in targets for tree in each.trees for placed in placings(tree)]
                if tie.element is None
                else [self.page_of(tie.element, tie.element)]
            ),
        )
        for tree in trees:
            await self.call("mount", tree)
            states = [name for name, value in values.items() if name[0] in ":." and value and tie.element is not None]
            levels = {name: ["focus-within", "focus", "focus-visible"][: int(values[name])] for name in states}
            parts = [each.trees[0] for each in targets] if targets[0].pseudo else []
            await page.evaluate(
                ENACT, [states, levels, FORCE, json.encode(parts).decode(), [each.target for each in toggles]]
            )
            if (answer := await self.call("swap", question)) == "confirmed":
                return answer
            verdict = verdict if answer == "not staged" else answer
        return verdict


def placings(tree):
    """A built tree as it is, and with its outermost element as the body, which stronger rules may ask for."""
    yield tree
    body = next((each for each in tree.children if each.tag == "body"), None)
    if body and len(body.children) == 1:
        yield replace(tree, children=[replace(body.children[0], tag="body")])


ENACT = """([states, levels, prefix, parts, targets]) => {
  for (const [, name, value] of parts.matchAll(/"(data-tiebreak-part)":"([^"]*)"/g)) subject.setAttribute(name, value);
  const lineage = [];
  for (let node = subject; node; node = node.parentElement) lineage.push(node);
  for (const box of states.length ? subject.parentElement?.querySelectorAll("input") ?? [] : []) box.checked = false;
  for (const state of states.filter((each) => each[0] === ":")) {
    const [name, where] = state.slice(1).split(" on ");
    const near = where ? lineage.flatMap((node) => [node, ...(node.parentElement?.children ?? [])]) : [subject];
    const isSibling = (node) => lineage.some((each) => each.parentElement === node.parentElement && node.compareDocumentPosition(each) & 4);
    const nodes = near.filter((node) => !where || (where === "a sibling" ? isSibling(node) : node.matches(where)));
    const names = name === "focus" ? levels[state] : [name];
    for (const node of nodes) {
      if (name === "checked" || name === "indeterminate") node[name] = true;
      for (const each of names) node.setAttribute(prefix + each, "");
    }
    for (const each of where ? [] : names.filter((n) => /hover|active|within/.test(n)))
      lineage.forEach((node) => node.setAttribute(prefix + each, ""));
  }
  window.hosts = lineage.flatMap((node) => [node, node.previousElementSibling]).filter(Boolean);
  window.toggled = states.find((each) => each[0] === ".")?.slice(1);
  for (const target of targets) try { document.querySelectorAll(target).forEach((node) => node.classList.add(toggled)); } catch {}
}"""


def awkwardness(tie):
    """Script cannot see :visited, and a real element is better proof than a built one."""
    return bool(example(tie.situation).get(":visited")), tie.element is None


async def measure(name, root, oracle):
    workspace = Workspace(str(root), False, Settings(vendor=("*.min.js",)))
    analysis = workspace.analyse(workspace.tree())
    codes = {draft.place: draft.code for draft in analysis.drafts()}
    evidence = {}
    for tie in analysis.ties():  # one for each finding
        if codes.get(tie.loser.declaration.place) == "order-sensitive":
            evidence[tie.loser.declaration] = min(evidence.get(tie.loser.declaration, tie), tie, key=awkwardness)
    everything = sorted(evidence.values(), key=lambda tie: analysis.placement.span(tie.loser.declaration.place))
    sampled = defaultdict(list)
    for tie in random.Random(SEED).sample(everything, min(SAMPLE, len(everything))):
        sampled[tie.ordering.cascade].append(tie)
    reported = {(tie.loser.rule, tie.winner.rule) for tie in analysis.ties()}
    roots = defaultdict(list)
    forest = analysis.subjects.forest
    for element in (at for at, parent in enumerate(forest.parent) if parent < 0 and at in forest.children):
        if len(cascades := analysis.subjects.of(element).cascades) == 1:
            roots[next(iter(cascades))].append(element)

    verdicts, seen, changed, compared = Counter(), {}, 0, 0
    for cascade in dict.fromkeys([*sampled, *roots]):
        stage = Stage(analysis, cascade, oracle)
        await stage.load()
        await oracle.page.emulate_media(
            media="screen", color_scheme="light", reduced_motion="no-preference", forced_colors="none"
        )
        rests = (
            (n, [d.text for d in r.declarations if codes.get(d.place) != "dead-declaration"], r)
            for n, (_, r) in enumerate(stage.rules)
        )
        dead = [[number, ";".join(rest)] for number, rest, rule in rests if len(rest) < len(rule.declarations)]
        for number, element in enumerate(roots[cascade]):
            await oracle.page.set_viewport_size({"width": (1280, 390, 800)[(number + len(seen)) % 3], "height": 700})
            await stage.call("mount", stage.page_of(element))
            known = [f"{stage.number[a]} {stage.number[b]}" for a, b in seen if a in stage.number and b in stage.number]
            for key, longhand in await stage.call("ties", known):
                seen[tuple(stage.rules[int(each)][1] for each in key.split())] = longhand
            if dead and number < 2:
                changed, compared = (
                    a + b for a, b in zip((changed, compared), await stage.call("deleting", dead), strict=True)
                )
        for tie in sampled[cascade]:
            verdicts[verdict := await stage.swap(tie)] += 1
            if verdict != "confirmed":
                print(
                    f"  {verdict}: {tie.longhand}: {tie.loser.selector_text} {{{tie.loser.value}}} < {tie.winner.selector_text} {{{tie.winner.value}}}"[
                        :230
                    ]
                )
        await stage.touch(False)
    missed = [pair for pair in seen if pair not in reported]
    for loser, winner in missed:
        print(f"  missed: {seen[loser, winner]}: {loser.branches[0].text} < {winner.branches[0].text}")
    print(f"{name}: {dict(Counter(codes.values()))}\n  swaps: {dict(verdicts)}")
    print(f"  deleting every dead declaration changed {changed} of {compared:,} boxes")
    print(f"  {len(seen) - len(missed)} of the {len(seen)} ties that Chromium sees are reported", flush=True)


async def main(names):
    async with Studio() as studio:
        oracle = await Oracle().open(await studio.browser())
        for name in names:
            with scratch_folder() as scratch:
                await measure(name, INPUTS[name](scratch / "site"), oracle)


asyncio.run(main(sys.argv[1:] or INPUTS))
