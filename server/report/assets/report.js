// Builds the report from its data. Project text only ever goes in as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const MAX_ROWS = 200;
const byId = (id) => document.getElementById(id);
const make = (tag, properties, ...children) => {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
};
const place = (at) => (at ? `${at.file}:${at.line}:${at.column}` : "No line");
const changesOf = Map.groupBy(data.changes, (change) => place(change.cause));
const picturesOf = Map.groupBy(data.pictures, (picture) => place(picture.cause));

function value(text) {
  if (!text || !CSS.supports("color", text)) return make("td", {}, text ?? "(none)");
  const swatch = make("span", { className: "swatch" });
  swatch.style.backgroundColor = text;
  return make("td", {}, swatch, text);
}

function row(change) {
  const variants = change.variants.length === data.variants.length ? "all" : change.variants.join(", ");
  const cells = [change.element, change.page, change.property].map((text) => make("td", {}, text));
  return make("tr", { className: change.ripple ? "ripple" : "" }, ...cells, value(change.before), value(change.after), make("td", {}, variants));
}

function figure(picture) {
  const image = (when) => (picture[when] ? make("img", { src: `data:image/png;base64,${picture[when]}`, alt: when }) : "(no box)");
  const caption = make("figcaption", {}, `${picture.element}, ${picture.variant}`);
  return make("figure", {}, image("before"), "→", image("after"), caption);
}

function section(cause, changes) {
  const [before, marked, after] = cause.excerpt;
  const head = ["Element", "Page", "Property", "Before", "After", "Variants"].map((text) => make("th", {}, text));
  return make(
    "section",
    {},
    make("h2", {}, place(cause.cause)),
    make("p", { className: "edit" }, cause.edit),
    make("pre", { hidden: !marked }, before.trimStart(), make("mark", {}, marked), after),
    make("p", {}, cause.message),
    make("div", { className: "pictures" }, ...(picturesOf.get(place(cause.cause)) ?? []).map(figure)),
    make("table", {}, make("thead", {}, make("tr", {}, ...head)), make("tbody", {}, ...changes.slice(0, MAX_ROWS).map(row))),
    make("p", { className: "more", hidden: changes.length <= MAX_ROWS }, `${changes.length - MAX_ROWS} more: filter to see them`),
  );
}

function render() {
  const [wanted, variant] = [byId("filter").value.trim().toLowerCase(), byId("variant").value];
  const isShown = (change) =>
    (byId("ripples").checked || wanted || !change.ripple) &&
    (!variant || change.variants.includes(variant)) &&
    [change.element, change.page, change.property, change.before, change.after, place(change.cause)].join(" ").toLowerCase().includes(wanted);
  const shown = data.causes.map((cause) => [cause, changesOf.get(place(cause.cause)).filter(isShown)]);
  const sections = shown.filter(([, changes]) => changes.length).map((each) => section(...each));
  byId("causes").replaceChildren(...sections, make("p", { hidden: sections.length || !shown.length }, "Nothing matches the filter."));
}

byId("summary").textContent = data.summary;
byId("variant").append(...[...new Set([...data.variants, ...data.changes.flatMap((change) => change.variants)])].map((name) => make("option", {}, name)));
const notes = [...data.unmeasured.map((each) => `Not measured: ${each.file}:${each.line}: ${each.reason}`), ...data.notes];
byId("notes").append(...notes.map((text) => make("p", {}, text)));
document.addEventListener("input", render);
render();
