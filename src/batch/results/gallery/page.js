// Shows a page of the assets that match the search and the filter, and keeps the shots that are picked to come first.
// Users' text only ever becomes text nodes and attribute values.

const ASSETS_PER_PAGE = 120;
const FILTERS = { all: "All", failed: "Failed", review: "To review", fine: "Fine", chosen: "Picked" };
const STORAGE_KEY = `belvedere-choices ${location.pathname}`;

const find = (selector) => document.querySelector(selector);
const [rows, texts] = JSON.parse(find("#data").textContent);

// `Row` and `Shots` in mod.rs write these.
function asset([id, state, notes, shots]) {
  const [folder, score, keys, ending, clips] = shots ?? [];
  return { id, state, notes, folder, score, keys, ending, clips };
}

const assets = rows.map(asset);
const keysOf = (asset) => asset.keys?.split(" ") ?? [];
const view = { filter: "all", search: "", page: 1 };
// The key of the shot that is to come first, by its asset's id.
const choices = loadChoices();
let matches = [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Without those that a batch has applied, or whose shots are gone.
function loadChoices() {
  try {
    const stored = new Map(JSON.parse(localStorage.getItem(STORAGE_KEY)));
    const open = assets.filter((asset) => stored.has(asset.id) && keysOf(asset).indexOf(stored.get(asset.id)) > 0);
    return new Map(open.map(({ id }) => [id, stored.get(id)]));
  } catch {
    return new Map();
  }
}

function storeChoices() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...choices]));
  } catch {
    // A browser that stores nothing keeps them until the page is closed.
  }
}

function saveChoices() {
  const lines = [...choices].map(([id, first]) => `${JSON.stringify({ id, first })}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  element("a", { href, download: "choices.jsonl" }).click();
}

function card(asset) {
  const article = element("article", { className: asset.state, tabIndex: 0, ariaLabel: asset.id });
  const name = element("b", {}, asset.id);
  const notes = asset.notes.map((note) => element(asset.folder ? "small" : "p", {}, texts[note]));
  if (!asset.folder) {
    article.append(name, ...notes);
    return article;
  }

  const keys = keysOf(asset);
  const inFolder = (file) => `./${asset.folder}/${file}`;
  const source = (shot) => inFolder(String(shot + 1).padStart(2, "0") + texts[asset.ending]);
  const picture = element("img", { loading: "lazy", alt: "Its first shot" });
  const button = (key, shot) => {
    const onclick = () => {
      shot === 0 ? choices.delete(asset.id) : choices.set(asset.id, key);
      storeChoices();
      showChoice();
      showCounts();
    };
    const small = element("img", { loading: "lazy", alt: `Shot ${shot + 1}`, src: source(shot) });
    return element("button", { onclick, title: `Make shot ${shot + 1} the first` }, small);
  };
  const buttons = keys.length > 1 ? keys.map(button) : [];
  const showChoice = () => {
    const first = Math.max(keys.indexOf(choices.get(asset.id)), 0);
    picture.src = source(first);
    article.classList.toggle("chosen", first > 0);
    buttons.forEach((button, shot) => (button.ariaPressed = shot === first));
  };
  showChoice();

  const clips = asset.clips.flatMap((clip) => [" ", element("a", { href: inFolder(texts[clip]) }, texts[clip])]);
  article.append(
    element("a", { href: inFolder("index.html") }, picture),
    element("div", { className: "shots" }, ...buttons),
    element("p", {}, name),
    element("small", {}, `score ${asset.score.toFixed(2)}`, ...clips),
    ...notes,
  );
  return article;
}

const passes = (asset, filter) => (filter === "chosen" ? choices.has(asset.id) : filter === "all" || filter === asset.state);
const folded = (text) => text.normalize("NFC").toLowerCase();

function match() {
  const words = folded(view.search).split(/\s+/).filter(Boolean);
  const textOf = (asset) => (asset.text ??= folded([asset.id, ...asset.notes.map((note) => texts[note])].join("\n")));
  matches = assets.filter((asset) => words.every((word) => textOf(asset).includes(word)));
}

function showCounts() {
  for (const button of find("#filters").children) {
    const count = matches.reduce((sum, asset) => sum + passes(asset, button.value), 0);
    button.textContent = `${FILTERS[button.value]} ${count}`;
    button.ariaPressed = button.value === view.filter;
  }
  find("footer").hidden = choices.size === 0;
  find("#save").textContent = `Save ${choices.size} ${choices.size === 1 ? "choice" : "choices"}`;
}

// The address keeps the view, so that going back from an asset's page returns to it.
function show(change) {
  Object.assign(view, change);
  if ("search" in change) match();
  const shown = matches.filter((asset) => passes(asset, view.filter));
  const pages = Math.max(Math.ceil(shown.length / ASSETS_PER_PAGE), 1);
  view.page = Math.min(Math.max(Math.trunc(view.page) || 1, 1), pages);

  const first = (view.page - 1) * ASSETS_PER_PAGE;
  find("main").replaceChildren(...shown.slice(first, first + ASSETS_PER_PAGE).map(card));
  find("#status").textContent = shown.length > 0 ? `of ${pages}` : "Nothing matches";
  Object.assign(find("#page"), { value: view.page, max: pages });
  find("#previous").disabled = view.page === 1;
  find("#next").disabled = find("#more").hidden = view.page === pages;
  showCounts();
  find("nav").hidden = pages === 1 && shown.length > 0;
  history.replaceState(history.state, "", `#${new URLSearchParams(view)}`);
}

function showAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const filter = Object.hasOwn(FILTERS, given.get("filter")) ? given.get("filter") : "all";
  find("#search").value = given.get("search") ?? "";
  show({ filter, search: find("#search").value, page: Number(given.get("page")) });
}

function turnPage(step) {
  show({ page: view.page + step });
  find("article")?.focus();
}

function onKey(event) {
  if (event.ctrlKey && !event.altKey || event.metaKey) return;
  if (event.target.matches("input")) {
    if (event.key === "Enter") find("article")?.focus();
    return;
  }
  const cards = [...find("main").children];
  const current = event.target.closest("article");
  const columns = getComputedStyle(find("main")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];

  if (event.key === "/") find("#search").focus();
  else if (event.key === "[" || event.key === "]") turnPage(event.key === "]" ? 1 : -1);
  else if (step && !event.altKey) cards[current ? cards.indexOf(current) + step : 0]?.focus();
  else if (current && /^[1-9]$/.test(event.key)) current.querySelectorAll("button")[event.key - 1]?.click();
  else if (event.key === "Enter" && event.target === current) current.querySelector("a")?.click();
  else return;
  event.preventDefault();
}

find("h1").textContent = `${assets.length} ${assets.length === 1 ? "asset" : "assets"}`;
document.title = `${find("h1").textContent} · Belvedere`;
for (const filter in FILTERS) {
  find("#filters").append(element("button", { value: filter, onclick: () => show({ filter, page: 1 }) }));
}
find("#search").oninput = (event) => show({ search: event.target.value, page: 1 });
find("#page").onchange = (event) => show({ page: Number(event.target.value) });
find("#previous").onclick = () => show({ page: view.page - 1 });
find("#next").onclick = () => show({ page: view.page + 1 });
find("#more").onclick = () => turnPage(1);
find("#save").onclick = saveChoices;
find("#discard").onclick = () => {
  if (!confirm("Discard every choice that a batch has not applied?")) return;
  choices.clear();
  storeChoices();
  show({});
};
find("main").onclick = (event) => {
  const card = event.target.closest("a")?.closest("article");
  if (card) history.replaceState({ opened: [...find("main").children].indexOf(card) }, "");
};
addEventListener("keydown", onKey);
addEventListener("hashchange", showAddress);
showAddress();
find("main").children[history.state?.opened]?.focus();
