// The page's frame: which view the address names, the theme, and the keys.

import { fill, h, href, link } from "./dom.js";
import { ago } from "./format.js";
import { button, empty } from "./parts.js";
import { drawer } from "./views/drawer.js";
import { feed } from "./views/feed.js";
import { graph } from "./views/graph.js";
import { health } from "./views/health.js";
import { ledger } from "./views/ledger.js";
import { palace } from "./views/palace.js";
import { rules } from "./views/rules.js";
import { search } from "./views/search.js";
import { session } from "./views/session.js";
import { sessions } from "./views/sessions.js";
import { why } from "./views/why.js";
import { arrive, goToPlace, leave } from "./visit.js";

// Each gets the address's values, and a signal for when it is left. It resolves to its content.
const VIEWS = new Map(
  Object.entries({ feed, search, sessions, session, rules, why, palace, graph, ledger, health, drawer }),
);
const IN_A_PROJECT = ["feed", "search", "sessions", "rules", "why", "health"];
const THEMES = ["system", "light", "dark"];
const TICK = 10000;

const main = document.querySelector("main");
const tabs = [...document.querySelectorAll("nav a")];
const viewOf = (tab) => tab.hash.match(/\w+/)[0];
let shown = new AbortController();
let isDrawn = false;

// Draws the view that the address names, at the place where the reader left it.
async function show({ afresh = false, takesFocus = true } = {}) {
  if (isDrawn) leave();
  isDrawn = false;
  arrive(afresh);
  shown.abort();
  const { signal } = (shown = new AbortController());
  const [name, values] = addressed();
  const section = name === "session" ? "sessions" : name;
  for (const tab of tabs) tab.ariaCurrent = viewOf(tab) === section ? "page" : null;
  carryProject();
  main.ariaBusy = "true";
  let content;
  try {
    content = (await VIEWS.get(name)?.(values, signal)) ?? empty("There is no such view");
  } catch (error) {
    content = failure(error);
  }
  if (signal.aborted) return;
  fill(main, h("div.view", content));
  dispatchEvent(new Event("drawn"));
  goToPlace();
  isDrawn = true;
  main.ariaBusy = null;
  document.title = `${main.querySelector("h1, h2").textContent} · palacelog`;
  (main.querySelector("[data-focus]") ?? (takesFocus ? main : null))?.focus({ preventScroll: true });
}

function addressed() {
  const [, name, id, rest] = location.hash.match(/^#\/(\w+)(?:\/([^?]+))?(\?.*)?$/) ?? [, "feed"];
  return [name, { ...Object.fromEntries(new URLSearchParams(rest)), id }];
}

// The project that is chosen in one view stays chosen in the others.
function carryProject() {
  const [name, { wing }] = addressed();
  if (!IN_A_PROJECT.includes(name)) return;
  for (const tab of tabs) if (IN_A_PROJECT.includes(viewOf(tab))) tab.href = href(viewOf(tab), { wing });
}

function failure(error) {
  const isLasting = [400, 404].includes(error.status);
  const wayOn = isLasting ? link("palace", {}, "See what the palace holds") : button("Try again", show);
  return empty(error.status === 404 ? "Not found" : "This cannot be shown", error.message, wayOn);
}

function onClick(event) {
  const control = event.target.closest("a, button, input, select, textarea, summary, .timeline");
  const isForNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (control?.href === location.href && !isForNewTab) {
    event.preventDefault(); // The browser would do nothing, since the address stays the same.
    show({ afresh: true });
  }
  const address = !control && event.target.closest("[data-opens]")?.dataset.opens;
  if (!address || !getSelection().isCollapsed) return;
  if (isForNewTab) open(address);
  else location.hash = address;
}

function updateTimes() {
  for (const time of main.querySelectorAll("time.ago")) {
    if (time.textContent !== ago(time.dateTime)) time.textContent = ago(time.dateTime);
  }
}

function setTheme(theme) {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
  document.getElementById("theme").textContent = `Theme: ${theme}`;
}

function onKey(event) {
  const isTyping = event.target.closest("input, textarea, select, dialog");
  if (event.key === "Escape" && event.target.matches("input")) main.focus();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const tab = event.key === "/" ? tabs[1] : tabs[event.key - 1];
  if (!tab) return;
  event.preventDefault();
  if (event.key === "/" && tab.ariaCurrent) main.querySelector("input")?.focus();
  else tab.click();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => show());
addEventListener("changed", () => show());
addEventListener("remembered", carryProject);
addEventListener("pagehide", () => isDrawn && leave());
addEventListener("click", onClick);
setInterval(updateTimes, TICK);
addEventListener("keydown", onKey);
document.getElementById("skip").addEventListener("click", () => main.focus());
document.getElementById("theme").addEventListener("click", () => {
  setTheme(THEMES[(THEMES.indexOf(localStorage.getItem("theme")) + 1) % THEMES.length]);
});
setTheme(localStorage.getItem("theme") ?? THEMES[0]);
show({ takesFocus: false });
