// Changes a tab's stylesheets in place: patches in edited rules, and lets attributes stand for states.
({ states, prefix }) => {
  const SKIP = String.raw`\\.|"(?:[^"\\]|\\.)*"`;
  const NAMES = `(?:-webkit-)?(${states.join("|")})`;
  const STATE = new RegExp(String.raw`${SKIP}|::[^\s,]+|:${NAMES}(?![\w-])`, "g");
  const PART = /::(-webkit-[\w-]+)((?::[\w-]+)*)$/;
  const LISTED = new RegExp(String.raw`(?:${SKIP}|\((?:[^()]|\([^()]*\))*\)|[^,])+`, "g");
  const kept = new WeakMap(); // for a sheet or an at-rule, how many rules the browser kept of each of its blocks
  const scratch = new CSSStyleSheet();
  let isForcing = false;

  // :is() weighs as much as the pseudo-class did, so specificity stays as it was.
  const forced = (selector) =>
    selector.replace(STATE, (text, state) => (state ? `:is(${text}, [${prefix}${state}])` : text));

  // Script cannot read a ::-webkit-* part, so its rules are also given to ::after of a marked element.
  const standIn = (selector) =>
    selector.replace(PART, (_, part, tail) => {
      const marks = tail.split(":").slice(1).map((state) => `[${prefix}${state}]`);
      return `:where([${prefix}part="${part}"])${marks.join("")}::after`;
    });

  const rewrite = (rules) => {
    for (const rule of rules) {
      const before = rule instanceof CSSStyleRule && rule.selectorText;
      if (before && before.includes(":")) {
        const parts = before.includes("::-webkit-") ? before.match(LISTED).filter((each) => PART.test(each)) : [];
        const after = forced([before, ...parts.map(standIn)].join(","));
        if (after !== before) rule.selectorText = after;
      }
      if (rule.cssRules?.length) rewrite(rule.cssRules);
    }
  };

  function* readable(list) {
    for (const sheet of list) {
      try {
        void sheet.cssRules;
      } catch {
        continue; // it is from another origin, or did not load
      }
      yield sheet;
      for (const rule of sheet.cssRules) {
        if (rule instanceof CSSImportRule) yield* readable([rule.styleSheet]);
        else if (!(rule instanceof CSSLayerStatementRule)) break;
      }
    }
  }

  const count = (text) => {
    if (/^\s*@import/i.test(text)) return 1;
    scratch.replaceSync(text);
    return scratch.cssRules.length;
  };
  const total = (counts) => counts.reduce((sum, each) => sum + each, 0);

  // Each level names a block: an at-rule to go into or, at the last, the first to replace.
  const splice = (holder, [{ heads, length, start }, ...deeper], removed, added) => {
    if (heads) kept.set(holder, heads.map((head) => (head === null ? 0 : head === "" ? 1 : count(head))));
    const counts = kept.get(holder);
    if (counts?.length !== length || total(counts) !== holder.cssRules.length) return false;
    let at = total(counts.slice(0, start));
    if (deeper.length) return counts[start] === 1 && splice(holder.cssRules[at], deeper, removed, added);
    for (let left = total(counts.slice(start, start + removed)); left > 0; left--) holder.deleteRule(at);
    const fresh = added.map(count);
    try {
      for (const text of added.filter((_, index) => fresh[index])) {
        holder.insertRule(text, at);
        if (isForcing) rewrite([holder.cssRules[at]]);
        at++;
      }
    } catch {
      return false;
    }
    kept.set(holder, [...counts.slice(0, start), ...fresh, ...counts.slice(start + removed)]);
    return true;
  };

  return {
    forced,
    allowForcing() {
      if (!isForcing) for (const sheet of readable(document.styleSheets)) rewrite(sheet.cssRules);
      isForcing = true;
    },
    // False if the tab must be loaded again instead.
    patch({ url, levels, removed, added }) {
      const isIt = (sheet) => sheet.href && decodeURIComponent(sheet.href.split(/[?#]/)[0]) === decodeURIComponent(url);
      const copies = [...readable(document.styleSheets)].filter(isIt);
      return copies.length > 0 && copies.every((sheet) => splice(sheet, levels, removed, added));
    },
  };
}
