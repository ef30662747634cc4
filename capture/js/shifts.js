// Watches a page for layout shifts, and for what happened just before each.
(() => {
  if (window.tiebreakShifts) return;
  const SLACK = 2; // ms by which an event may be noticed after the frame that showed it began
  const MEMORY = 400; // ms for which an event can explain a shift
  const events = [];
  const frames = [];
  const sizes = new WeakMap();
  let hasSeenInput = false;
  let lastActivity = performance.now();

  const compound = (element) => {
    const name = element.localName;
    if (element.id) return `${name}#${CSS.escape(element.id)}`;
    const own = name + [...element.classList].map((each) => "." + CSS.escape(each)).join("");
    const siblings = [...(element.parentElement?.children ?? [])];
    const hasTwin = siblings.some((each) => each !== element && each.matches(own));
    return hasTwin ? `${own}:nth-child(${siblings.indexOf(element) + 1})` : own;
  };
  const elementOf = (node) => (node instanceof Element ? node : node?.parentElement);
  const path = (element) => {
    const compounds = [];
    for (let at = element; at && (at === element || at !== document.documentElement); at = at.parentElement)
      compounds.unshift(compound(at));
    return compounds.join(" > ");
  };

  const note = (kind, element, more = {}) => {
    lastActivity = performance.now();
    events.push({ kind, element, time: lastActivity, ...more });
    while (events.length > 2000) events.shift();
  };

  // The rule that a class switches on or off for an element or its contents.
  const ruleFor = (element, names) => {
    const search = (rules, sheet) => {
      for (const rule of rules) {
        const selectors = rule.selectorText?.split(/,(?![^(]*\))/).map((each) => each.trim()) ?? [];
        const moves = rule.style && [...rule.style].some((name) => !/color|background|shadow|opacity|cursor/.test(name));
        for (const selector of moves ? selectors : []) {
          const mention = names.map((name) => new RegExp(`\\.${RegExp.escape(CSS.escape(name))}(?![\\w-])`, "g"));
          const without = mention.reduce((text, pattern) => text.replace(pattern, ":is(*)"), selector);
          if (without !== selector && (element.matches(without) || element.querySelector(without)))
            return { sheet: sheet.href ? decodeURI(new URL(sheet.href).pathname) : "", rule: selector };
        }
        const inner = rule.styleSheet ? inSheet(rule.styleSheet) : rule.cssRules && search(rule.cssRules, sheet);
        if (inner) return inner;
      }
    };
    const inSheet = (sheet) => {
      try {
        return search(sheet.cssRules, sheet);
      } catch {
        return undefined; // a sheet from another origin cannot be read
      }
    };
    return [...document.styleSheets].reverse().map(inSheet).find(Boolean);
  };

  const file = (url) => decodeURI(new URL(url, location.href).pathname.split("/").pop());
  const clueOf = (element) => element.id || element.classList[0] || "";
  const explain = ({ kind, element, names, parent, family }) => {
    const at = { element: path(element) };
    const name = compound(element);
    if (kind === "image") return { description: `${name} has no size until its image loads`, ...at };
    if (kind === "sheet") return { description: `the sheet ${file(element.href)} arrived late`, clue: file(element.href) };
    if (kind === "font") return { description: `the font ${family} was swapped in`, clue: family };
    if (kind === "inserted") return { description: `${name} was inserted by a script`, clue: clueOf(element) };
    if (kind === "removed") return { description: `${name} was removed from ${compound(parent)}`, element: name };
    if (kind === "text") return { description: `the text of ${name} changed`, ...at };
    const rule = kind === "class" && ruleFor(element, names);
    if (rule) return { description: `a late class switched ${rule.rule} ${element.closest(rule.rule) || element.querySelector(rule.rule) ? "on" : "off"}`, ...rule, ...at };
    return { description: `a script changed the ${kind} attribute of ${name}`, ...at };
  };

  // Of the recent events, the latest that could have pushed this element, preferring those that take up room.
  const culprit = (moved, time) => {
    const since = frames.at(-1)?.time ?? 0;
    const recent = events.filter((event) => event.time > Math.max(since + SLACK, time - MEMORY) && event.time <= time + SLACK);
    const merit = (event) => {
      const subject = event.parent ?? event.element;
      const isGlobal = event.kind === "sheet" || event.kind === "font";
      const isBefore = moved && subject.compareDocumentPosition(moved) & Node.DOCUMENT_POSITION_FOLLOWING;
      const isInert = !isGlobal && !event.parent && !event.element.getClientRects().length && event.kind === "inserted";
      const isIdle = event.kind === "class" && !ruleFor(event.element, event.names);
      return isInert ? 0 : (isGlobal || isBefore || subject === moved ? 4 : 1) + (isIdle || event.kind === "text" ? 0 : 2);
    };
    const best = recent.slice(-50).reduce((a, b) => (merit(b) >= (a ? merit(a) : 1) ? b : a), null);
    return best && explain(best);
  };

  const noticeImages = (time) => {
    for (const image of document.images) {
      const isSized = image.hasAttribute("width") && image.hasAttribute("height");
      // An image takes up its room as soon as its size is known, which can be before it has loaded.
      if (image.naturalWidth && sizes.get(image) !== image.currentSrc && !isSized) note("image", image, { time });
      if (image.naturalWidth) sizes.set(image, image.currentSrc);
    }
  };
  const loadedFonts = new WeakSet();
  const noticeFonts = (time) => {
    for (const font of document.fonts) {
      if (font.status === "loaded" && !loadedFonts.has(font))
        note("font", document.documentElement, { time, family: font.family.replaceAll('"', "") });
      if (font.status === "loaded") loadedFonts.add(font);
    }
  };
  const knownSheets = new WeakSet();
  const noticeSheets = (time) => {
    for (const sheet of document.styleSheets) {
      const applies = sheet.href && !sheet.disabled && matchMedia(sheet.media.mediaText || "all").matches;
      if (applies && !knownSheets.has(sheet)) note("sheet", sheet.ownerNode, { time });
      if (applies) knownSheets.add(sheet);
    }
  };
  const notice = (time) => [noticeImages, noticeFonts, noticeSheets].forEach((each) => each(time));

  const take = (entries) => {
    for (const entry of entries) {
      notice(entry.startTime);
      const rect = ({ x, y, width, height }) => ({ x, y, width, height });
      const sources = entry.sources.map((source) => ({
        block: elementOf(source.node) ? path(elementOf(source.node)) : "",
        before: rect(source.previousRect),
        after: rect(source.currentRect),
        cause: culprit(elementOf(source.node), entry.startTime),
      }));
      const isResized = events.some((event) => event.kind === "resize" && Math.abs(event.time - entry.startTime) < 500);
      // Chromium also counts it as input when a test first sizes the viewport.
      const byUser = isResized || (entry.hadRecentInput && hasSeenInput);
      frames.push({ time: entry.startTime, score: entry.value, isCounted: !entry.hadRecentInput, byUser, sources });
      lastActivity = performance.now();
    }
  };
  const observer = new PerformanceObserver((list) => take(list.getEntries()));
  observer.observe({ type: "layout-shift" });

  new MutationObserver((records) => {
    if (document.readyState === "loading") return;
    for (const record of records) {
      const target = elementOf(record.target);
      if (!target || document.head?.contains(target)) continue;
      if (record.type === "attributes") {
        const before = (record.oldValue ?? "").split(/\s+/).filter(Boolean);
        const names = [...target.classList, ...before].filter((name) => target.classList.contains(name) !== before.includes(name));
        if (record.oldValue !== target.getAttribute(record.attributeName)) note(record.attributeName, target, { names });
        continue;
      }
      const [added, removed] = [record.addedNodes, record.removedNodes].map((nodes) => [...nodes].filter((node) => node instanceof Element));
      removed.forEach((node) => note("removed", node, { parent: target }));
      added.forEach((node) => note("inserted", node));
      if (!added.length && !removed.length) note("text", target);
    }
  }).observe(document, { subtree: true, childList: true, characterData: true, attributes: true, attributeOldValue: true });
  for (const type of ["pointerdown", "keydown", "change"]) addEventListener(type, () => (hasSeenInput = true), true);
  addEventListener("resize", () => note("resize", document.documentElement));

  // Polling each frame notices an arrival before the layout that it changes.
  const poll = () => {
    notice(performance.now());
    requestAnimationFrame(poll);
  };
  document.documentElement ? (notice(-Infinity), requestAnimationFrame(poll)) : requestAnimationFrame(poll);

  window.tiebreakShifts = {
    take() {
      take(observer.takeRecords());
      const fresh = frames.filter((frame) => !frame.isTaken);
      fresh.forEach((frame) => (frame.isTaken = true));
      return JSON.stringify({ origin: performance.timeOrigin, frames: fresh });
    },
    async stable(quiet, limit) {
      const start = performance.now();
      const isQuiet = () => performance.now() - Math.max(start, lastActivity) >= quiet;
      do await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
      while (!isQuiet() && performance.now() - start < limit);
      return isQuiet();
    },
  };
})();
