// Measures computed styles. Evaluated once in each tab; the page's own scripts never run.
(sheets) => {
  const root = document.documentElement;
  const FONT = ["family", "size", "weight", "style", "stretch", "variant"].map((part) => "font-" + part);
  const isStyle = (node) => node.matches?.("link[rel~=stylesheet i], style");
  const attributesOf = (node) => [...node.attributes].map((attribute) => attribute.cloneNode());
  const scenes = new Map();
  const batches = new Map();
  const posed = [];
  let current = null;
  let rootStyle;

  // While the root has no box, a change of variant or sheet starts no transition and costs no layout.
  const hide = () => {
    rootStyle = root.getAttribute("style");
    root.style.setProperty("display", "none", "important");
    getComputedStyle(root).display;
  };
  const show = () => restore(root, "style", rootStyle);
  const restore = (node, name, value) => {
    node.getAttribute(name); // Chromium writes `style` back lazily, and would undo a removal
    value === null ? node.removeAttribute(name) : node.setAttribute(name, value);
  };

  const remember = (id, html, attributes) =>
    scenes.set(id, { head: [...html.children[0].childNodes], body: html.children[1], attributes });

  const enter = (id) => {
    if (id === current) return;
    const scene = scenes.get(id);
    const styles = [...document.head.children].filter(isStyle);
    [...document.head.childNodes].filter((node) => !isStyle(node)).forEach((node) => node.remove());
    for (const node of scene.head) isStyle(node) ? styles.shift() : document.head.insertBefore(node, styles[0] ?? null);
    document.body.replaceWith(scene.body);
    [...root.attributes].forEach((attribute) => root.removeAttributeNode(attribute));
    scene.attributes.forEach((attribute) => root.setAttributeNode(attribute.cloneNode()));
    current = id;
  };

  // Each change pushes what undoes it.
  const assign = (node, name, value, undo) => {
    const before = node.getAttribute(name);
    undo.push(() => restore(node, name, before));
    restore(node, name, value);
  };
  const add = (node, attributes, undo) => {
    for (const [name, value] of Object.entries(attributes ?? {})) {
      const own = name === "class" && node.getAttribute("class");
      assign(node, name, own ? `${own} ${value}` : value, undo);
    }
  };
  const apply = (settings, undo) => {
    for (const { selector, classes, attributes } of settings ?? []) {
      const node = document.querySelector(selector);
      if (node) add(node, { ...attributes, ...(classes?.length && { class: classes.join(" ") }) }, undo);
    }
  };
  const during = (work) => {
    const undo = [];
    try {
      return work(undo);
    } finally {
      undo.reverse().forEach((step) => step());
    }
  };
  const vary = (variant, undo) => {
    if (variant.rootClass !== null) assign(root, "class", variant.rootClass, undo);
    apply(variant.set, undo);
  };
  const inVariant = (variant, work) => during((undo) => (vary(variant, undo), work()));

  const mount = (tree, undo) => {
    let subject = null;
    const build = (spec) => {
      const node = document.createElement(spec.tag);
      for (const name in spec.attributes) node.setAttribute(name, spec.attributes[name]);
      if (spec.text) node.append(spec.text);
      if (spec.children) node.append(...spec.children.map(build));
      if (spec.is_subject) subject = node;
      return node;
    };
    const body = tree.children.find((child) => child.tag === "body");
    for (const [spec, node] of [[tree, root], [body, document.body]]) {
      add(node, spec.attributes, undo);
      if (spec.is_subject) subject = node;
    }
    const nodes = (body.children ?? []).map(build);
    document.body.append(...nodes);
    undo.push(() => nodes.forEach((node) => node.remove()));
    return subject;
  };

  const locate = (target, undo) => {
    if (target.trees) return mount(target.trees[target.tree], undo);
    const element = document.querySelector(target.selector);
    for (let node = element; target.unhide && node && node !== root; node = node.parentElement) {
      if (node.hasAttribute("hidden")) assign(node, "hidden", null, undo);
      if (node.classList.contains("hidden"))
        assign(node, "class", [...node.classList].filter((name) => name !== "hidden").join(" "), undo);
    }
    if (element) apply(target.set, undo);
    return element;
  };

  // Takes the boxes from everything beside an element's outermost `depth` ancestors, so that they cost no layout.
  const levels = [];
  const isolate = (element, depth) => {
    const path = [];
    for (let node = element; node && node !== root; node = node.parentElement) path.unshift(node);
    if (element && path.length < 2 && depth > path.length) // <html> or <body>, with no need of what is inside
      return levels.length || isolate(document.body.firstElementChild, 2);
    const wanted = path.slice(1, depth);
    const reveal = ({ hidden }, node) => hidden.has(node) && (restore(node, "style", hidden.get(node)), hidden.delete(node));
    const conceal = ({ hidden }, node) => {
      hidden.set(node, node.getAttribute("style"));
      node.style?.setProperty("display", "none", "important");
    };
    while (levels.length && levels.at(-1).parent !== wanted[levels.length - 1]?.parentElement) {
      const level = levels.pop();
      [...level.hidden.keys()].forEach((node) => reveal(level, node));
    }
    wanted.forEach((shown, at) => {
      const level = (levels[at] ??= { parent: shown.parentElement, hidden: new Map() });
      if (level.shown === shown) return;
      for (const node of level.shown ? [level.shown] : level.parent.children) if (node !== shown) conceal(level, node);
      reveal(level, (level.shown = shown));
    });
  };

  const settle = () => {
    document.body.getBoundingClientRect();
    for (const animation of document.getAnimations()) {
      if (animation instanceof CSSTransition) animation.finish();
      else if (animation.timeline === document.timeline) {
        animation.pause();
        animation.currentTime = 0;
      }
    }
  };

  const lineHeight = (style) => {
    const probe = document.body.appendChild(document.createElement("div"));
    probe.style.cssText = "all: initial; position: absolute; height: 1lh";
    [...FONT, "line-height"].forEach((name) => probe.style.setProperty(name, style.getPropertyValue(name)));
    const height = parseFloat(getComputedStyle(probe).height);
    probe.remove();
    return height;
  };

  const computedValues = (element, pseudo, names) => {
    if (!pseudo) {
      const map = element.computedStyleMap();
      return names.map((name) => (CSS.supports(name, "initial") ? map.getAll(name).join(", ") : ""));
    }
    // Typed OM does not reach pseudo-elements, but one without a box reports computed values too.
    return during((undo) => {
      assign(element, "style", `${element.getAttribute("style") ?? ""}; display: none !important`, undo);
      const style = getComputedStyle(element, pseudo);
      return names.map((name) => style.getPropertyValue(name));
    });
  };

  const sample = (element, target, { resolved, computed, families }, revision, steady) => {
    settle();
    const style = getComputedStyle(element, target.pseudo);
    const known = target.known?.revision === revision && target.known.values;
    const values = resolved.map((name, at) =>
      known && families[at] && !(families[at] & ~steady) ? known[at] : style.getPropertyValue(name),
    );
    if (steady && !known) target.known = { revision, values: [...values] };
    const family = resolved.indexOf("font-family");
    if (family >= 0 && values[family].includes("Blink"))
      values[family] = values[family].replace(/(?<=^|, )BlinkMacSystemFont(?=$|, )/g, '"system-ui"');
    for (const name of target.lineRelative ?? []) {
      const at = resolved.indexOf(name);
      if (values[at]?.endsWith("px")) values[at] = +(parseFloat(values[at]) / lineHeight(style)).toFixed(6) + "lh";
    }
    const custom = target.custom ? [...style].filter((name) => name.startsWith("--")).sort() : [];
    const extra = custom.flatMap((name) => [name, style.getPropertyValue(name).trim()]);
    return values.concat(computed.length ? computedValues(element, target.pseudo, computed) : [], extra);
  };

  const namesOf = (node) => [
    node.localName.toLowerCase(),
    ...(node.id ? ["#" + node.id] : []),
    ...[...node.classList].map((name) => "." + name),
    ...["popover", "align"].filter((name) => node.hasAttribute(name)).map((name) => "[" + name),
  ];

  // The names and inline styles on an element and its ancestors, or why the target cannot be measured.
  const describe = (target, variants, regionOf) => {
    const found = new Set();
    let about = null;
    const inspect = (undo) => {
      const element = locate(target, undo);
      if (!element || (target.verify && !element.matches(sheets.forced(target.verify)))) return null;
      const lineage = [];
      for (let node = element; node; node = node.parentElement) lineage.push(node);
      about = { own: namesOf(element), names: lineage.flatMap(namesOf), tree: target.tree };
      if (!target.trees) about.regions = lineage.toReversed().map(regionOf);
      about.styles = lineage.map((node) => node.getAttribute("style")).filter(Boolean);
      return element;
    };
    try {
      for (target.tree = 0; !about && target.tree < (target.trees?.length ?? 1); target.tree++)
        for (const variant of target.trees ? variants.slice(0, 1) : variants)
          found.add(inVariant(variant, () => during(inspect)));
    } catch (error) {
      return { problem: error.message };
    }
    if (about) return { ...about, wanders: !target.trees && found.size > 1 };
    return { problem: target.trees ? "no markup that we can build matches it" : "it matches nothing" };
  };

  const visibly = (id, work) => {
    show();
    try {
      enter(id);
      return work();
    } finally {
      hide();
    }
  };

  return {
    start(id) {
      remember((current = id), root, attributesOf(root));
      document.adoptedStyleSheets = [];
      hide();
    },
    addScene({ id, markup, forget }) {
      forget.forEach((each) => scenes.delete(each));
      // Parsing in this document keeps its mode, and keeps <noscript> as text.
      const html = document.createElement("html");
      html.innerHTML = markup;
      const opening = markup.slice(0, markup.indexOf("<head"));
      remember(id, html, attributesOf(new DOMParser().parseFromString(opening, "text/html").documentElement));
    },
    addBatch({ id, batch, forget }) {
      forget.forEach((each) => batches.delete(each));
      batches.set(id, batch);
      if (batch.forces) sheets.allowForcing();
    },
    describe: ({ scene, batch, variants }) =>
      visibly(scene, () => {
        // A region is an element with all that is inside it. The first is the whole page.
        const elements = new Map([[root, 0]]);
        const regionOf = (node) => elements.get(node) ?? elements.set(node, elements.size).size - 1;
        const names = new Map([...document.querySelectorAll("*")].map((node) => [node, namesOf(node)]));
        const region = (element) => {
          const all = [element, ...element.querySelectorAll("*")];
          const styles = new Set(all.map((node) => node.getAttribute("style")).filter(Boolean));
          return { own: names.get(element), names: [...new Set(all.flatMap((node) => names.get(node)))], styles: [...styles] };
        };
        return {
          targets: batches.get(batch).targets.map((target) => describe(target, variants, regionOf)),
          regions: [...elements.keys()].map(region),
          quirks: document.compatMode === "BackCompat",
        };
      }),
    // Gives each value once, and each record as what differs from the target's last, or else from the one before it.
    measure({ scene, batch, variants, trees, shortcuts: { revision, depths, steady } }) {
      const { targets, readings } = batches.get(batch);
      const numbers = new Map();
      const number = (value) => numbers.get(value) ?? numbers.set(value, numbers.size).size - 1;
      const lastOf = new Map();
      let last = [];
      const record = (index) =>
        during((undo) => {
          const target = Object.assign(targets[index], { tree: trees[index] ?? 0 });
          const found = target.trees ? null : document.querySelector(target.selector);
          isolate(found, depths[index] ?? 0);
          // So that revealing it starts the transitions that it would.
          if (target.unhide && levels.length && found?.closest("[hidden], .hidden")) settle();
          const element = locate(target, undo);
          if (!element) return null;
          const values = sample(element, target, readings[target.reading ?? 0], revision, steady[index] ?? 0);
          const delta = [values.length];
          const base = lastOf.get(index) ?? last;
          for (let at = 0; at < values.length; at++) if (values[at] !== base[at]) delta.push(at, number(values[at]));
          lastOf.set(index, (last = values));
          return delta;
        });
      const rows = variants.map((each) => visibly(scene, () => inVariant(each, () => each.targets.map(record))));
      isolate(null, 0);
      return { rows, values: [...numbers.keys()] };
    },
    // Leaves one target on show, until `rest`, and gives the part of the page to photograph.
    pose({ scene, batch, index, tree, variant }) {
      show();
      enter(scene);
      vary(variant, posed);
      const target = Object.assign(batches.get(batch).targets[index], { tree });
      const element = locate(target, posed);
      if (target.trees && element && ![root, document.body].includes(element)) element.append(target.key);
      settle();
      element?.scrollIntoView({ block: "center", behavior: "instant" });
      const box = element?.getBoundingClientRect();
      const left = Math.max(0, box?.left - 8);
      const top = Math.max(0, box?.top - 8);
      const width = Math.min(innerWidth, box?.right + 8, left + 640) - left;
      const height = Math.min(innerHeight, box?.bottom + 8, top + 360) - top;
      const isSeen = (box?.width || box?.height) && width > 0 && height > 0;
      return isSeen ? { x: left + scrollX, y: top + scrollY, width, height, scale: 1 } : {};
    },
    rest() {
      posed.splice(0).reverse().forEach((step) => step());
      hide();
    },
    patch: sheets.patch,
  };
}
