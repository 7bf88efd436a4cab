"use strict";
// The address holds the state: `#target=T&kind=K&PLACE`, where PLACE is the id of a finding or a section.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const form = byId("filters");
const fields = all("#filters [name]");
const findings = all(".finding");
const prose = new Map(
  findings.map((card) => [card, all("summary, .evidence", card).map((each) => each.textContent).join(" ").toLowerCase()]),
);
const filed = new Map(all("[data-target], [data-op]").map((each) => [each, { ...each.dataset }]));
const number = (count) => count.toLocaleString("en");

// Filtering

const chosen = () => Object.fromEntries(fields.filter((each) => each.value).map((each) => [each.name, each.value]));

function matches(element, filter) {
  return Object.entries(filter).every(([name, value]) => {
    if (name === "find") {
      const text = prose.get(element);
      return text === undefined || value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
    }
    const own = filed.get(element)[name];
    return own === undefined || (name === "target" ? own === value : own.split(" ").includes(value));
  });
}

function applyFilter() {
  const filter = chosen();
  for (const element of filed.keys()) element.hidden = !matches(element, filter);
  for (const section of all(".findings, .filtered")) {
    const items = all(".finding, .item", section);
    section.hidden = false;
    const shown = items.filter((item) => !item.closest("[hidden]")).length;
    section.hidden = !shown;
    all(`nav a[href="#${section.id}"]`).forEach((link) => (link.hidden = !shown));
    const count = section.querySelector("[data-shown]");
    if (count) count.textContent = shown < items.length ? `${number(shown)} of ${number(items.length)}` : number(shown);
  }
  if (filter.target) all(".part[data-target]:not([hidden])").forEach((part) => (part.open = true));
  recount(filter);
}

function recount(filter) {
  const shown = findings.filter((card) => !card.hidden);
  if (findings.length) byId("shown").value = `${number(shown.length)} of ${number(findings.length)} findings shown`;
  byId("no-match").hidden = shown.length > 0 || !findings.length;
  for (const option of findings.length ? all("#filters option:not([value=''])") : []) {
    const wanted = { ...filter, [option.parentElement.name]: option.value };
    option.textContent = `${option.value} (${number(findings.filter((card) => matches(card, wanted)).length)})`;
  }
  for (const link of all("[data-tally]")) {
    const cell = { target: link.closest("td").dataset.target, op: link.closest("tr").dataset.op, status: link.dataset.tally };
    const count = shown.filter((card) => matches(card, cell)).length;
    link.textContent = `${number(count)} ${cell.status}`;
    link.hidden = !count;
  }
  for (const cell of all("[data-by-op]")) {
    const ops = cell.parentElement.dataset.op.split(" ");
    const counts = cell.dataset.byOp.split(" ").filter((_, at) => !filter.op || ops[at] === filter.op);
    cell.textContent = number(counts.reduce((sum, count) => sum + Number(count), 0));
  }
}

// Addresses

function parse(hash) {
  const pairs = [...new URLSearchParams(hash.slice(1))];
  return { filter: Object.fromEntries(pairs.filter(([, value]) => value)), place: pairs.find(([, value]) => !value)?.[0] };
}

// Call it before the page moves, so that Back returns to where the page was.
function remember(filter, place, how = "pushState") {
  const hash = "#" + [new URLSearchParams(filter).toString(), place].filter(Boolean).join("&");
  if (hash !== (location.hash || "#")) history[how](null, "", hash);
}

function show({ filter, place }) {
  for (const field of fields) field.value = filter[field.name] ?? "";
  const unknown = fields.filter((field) => field.selectedIndex === -1);
  for (const field of unknown) field.value = "";
  applyFilter();
  const element = place && byId(place);
  if (element?.closest(".finding[hidden], section[hidden]")) return show({ filter: {}, place });
  byId("missing").hidden = !(unknown.length || (place && !element));
  if (!byId("missing").hidden) reveal(byId("results"));
  else if (element) reveal(element);
}

function reveal(element) {
  for (let at = element.closest("details"); at; at = at.parentElement.closest("details")) at.open = true;
  const handle = element.matches("details") ? element.querySelector("summary") : element;
  if (handle === element) handle.tabIndex = -1;
  handle.focus({ preventScroll: true });
  element.scrollIntoView();
}

function follow(link) {
  const { filter, place } = parse(link.hash);
  // A link in the table of targets stands above the filter, and counts the whole run.
  const wanted = link.closest("#targets") ? filter : { ...chosen(), ...filter };
  remember(wanted, place);
  show({ filter: wanted, place });
  remember(chosen(), place, "replaceState"); // A filter that hid the place has been dropped.
}

function filterChanged(how) {
  const wasPast = byId("results").getBoundingClientRect().top < 0;
  remember(chosen(), "", how);
  show({ filter: chosen() });
  if (wasPast && getComputedStyle(byId("bar")).position === "sticky") byId("results").scrollIntoView();
}

function clear() {
  for (const field of fields) field.value = "";
  filterChanged();
}

// Commands

function quoted(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

function pathOf(url) {
  try {
    return decodeURIComponent(url.pathname).replace(/\/$/, "");
  } catch {
    return null; // Its name is not UTF-8.
  }
}

function followFolder() {
  if (!findings.length) return;
  byId("served").hidden = location.protocol === "file:";
  const here = pathOf(new URL(".", location));
  if (location.protocol !== "file:" || here === null || here === pathOf(new URL(document.body.dataset.folder))) return;
  for (const part of all("[data-fixture]")) part.textContent = quoted(`${here}/${part.dataset.fixture}`);
  for (const part of all("[data-moved]")) part.textContent = part.dataset.moved;
  byId("moved").hidden = false;
}

async function copy(button) {
  const command = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(command); // A page served over plain HTTP has no clipboard.
    button.textContent = "Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// Keys and clicks

function step(forward) {
  const shown = findings.filter((card) => !card.hidden);
  const from = document.activeElement.closest(".finding") ?? document.activeElement;
  const side = forward ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = shown.filter((card) => from.compareDocumentPosition(card) & side);
  beyond.at(forward ? 0 : -1)?.querySelector("summary").focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape" && fields.some((field) => field.value)) return clear();
  if (event.target.matches("input") || (event.target.matches("select") && event.key !== "/")) return;
  const action = { "/": () => form.elements.find.focus(), j: () => step(true), k: () => step(false) }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
}

function onClick(event) {
  const link = event.target.closest("a[href^='#']");
  const opened = event.target.closest("summary")?.parentElement;
  if (event.target.matches("[data-copy]")) {
    copy(event.target);
  } else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    follow(link);
  } else if (opened?.id && !opened.open) {
    remember(chosen(), opened.id);
  } else if (opened?.id && opened.id === parse(location.hash).place) {
    remember(chosen(), "", "replaceState");
  }
}

function start() {
  form.hidden = byId("keys").hidden = false;
  const makeRoom = () => document.documentElement.style.setProperty("--bar", `${byId("bar").offsetHeight}px`);
  new ResizeObserver(makeRoom).observe(byId("bar"));
  form.addEventListener("input", ({ target }) => {
    const { filter, place } = parse(location.hash);
    filterChanged(target.name === "find" && filter.find && !place ? "replaceState" : "pushState"); // One entry a search.
  });
  form.addEventListener("reset", clear);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    step(true);
  });
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", onClick);
  addEventListener("popstate", () => show(parse(location.hash)));
  followFolder();
  applyFilter();
  makeRoom();
  show(parse(location.hash));
}

if (form) start();
