// The page's frame: which view the address names, the theme, and the keys.

import { fill, h } from "./dom.js";
import { empty } from "./parts.js";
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

// Each gets the address's values, and a signal for when it is left. It resolves to its content.
const VIEWS = new Map(
  Object.entries({ feed, search, sessions, session, rules, why, palace, graph, ledger, health, drawer }),
);
const THEMES = ["system", "light", "dark"];

const main = document.querySelector("main");
const tabs = [...document.querySelectorAll("nav a")];
let shown = new AbortController();

async function show(event) {
  shown.abort();
  const { signal } = (shown = new AbortController());
  const [, name, id, rest] = location.hash.match(/^#\/(\w+)(?:\/([^?]+))?(\?.*)?$/) ?? [, "feed"];
  for (const tab of tabs) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  main.ariaBusy = "true";
  let content;
  try {
    const values = { ...Object.fromEntries(new URLSearchParams(rest)), id };
    content = (await VIEWS.get(name)?.(values, signal)) ?? empty("There is no such view");
  } catch (error) {
    content = empty("This cannot be shown", error.message);
  }
  if (signal.aborted) return;
  main.ariaBusy = null;
  fill(main, h("div.view", content));
  document.title = `${main.querySelector("h1, h2").textContent} · palacelog`;
  if (event?.type === "hashchange") scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? (event && main))?.focus({ preventScroll: true });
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

addEventListener("hashchange", show);
addEventListener("changed", show);
addEventListener("keydown", onKey);
document.getElementById("skip").addEventListener("click", () => main.focus());
document.getElementById("theme").addEventListener("click", () => {
  setTheme(THEMES[(THEMES.indexOf(localStorage.getItem("theme")) + 1) % THEMES.length]);
});
setTheme(localStorage.getItem("theme") ?? THEMES[0]);
show();
