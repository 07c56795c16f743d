import { get } from "../api.js";
import { card } from "../card.js";
import { fill, h, href } from "../dom.js";
import { clipped } from "../format.js";
import { sessionLink } from "../links.js";
import { follow } from "../live.js";
import { choice, empty, field, heading, reporting, when, wingOptions, withCommands } from "../parts.js";

const KEPT = 100;
const SESSIONS_DELAY = 1500;
const PARTS = { learned: "Learned", completed: "Completed", next_steps: "Next" };

export async function feed({ wing = "" }, signal) {
  const state = h("span.state", { role: "status" }, "connecting");
  const [list, sessions, trouble] = [h("div.cards"), h("div.cards"), h("p.notice")];
  const wings = choice([["", "All projects"]], wing, {
    onchange: () => (location.hash = href("feed", { wing: wings.value })),
  });
  const observed = new Set();
  let shown = new Map();
  let timer = null;

  async function showRest() {
    timer = null;
    const sizes = await get("wings", {}, signal);
    const options = [["", "All projects"], ...wingOptions({ ...(wing && { [wing]: 0 }), ...sizes })];
    if (options.length !== wings.length) fill(wings, [...choice(options, wing).children]);
    wings.value = wing;
    const found = !wing || wing in sizes ? await get("sessions", { wing, limit: 4 }, signal) : [];
    fill(sessions, found.length ? found.map(summary) : h("p.muted", "None yet."));
  }

  function onNews({ drawers, retired, whole }) {
    if (!whole && !drawers.length && !retired.length) return;
    const isFirst = !list.children.length;
    if (whole) shown.clear();
    for (const id of retired) shown.delete(id);
    for (const one of drawers) if (one.work && one.session) observed.add(one.session);
    for (const one of drawers.toReversed()) {
      const isUnanswered = one.messages.every(({ role }) => role === "user");
      const element = card(isUnanswered || observed.has(one.session) ? asPrompt(one) : one);
      element.classList.toggle("fresh", !whole);
      element.addEventListener("animationend", () => element.classList.remove("fresh"));
      shown.set(one.id, { element, time: Date.parse(one.time) });
    }
    shown = new Map([...shown].sort(([, a], [, b]) => a.time - b.time).slice(-KEPT));
    const advice =
      "Prompts, observations and notes appear here as they happen. `palacelog install` connects " +
      "your assistant, and `palacelog save` keeps a note. Mined files are under Palace.";
    const focused = document.activeElement;
    const elements = [...shown.values()].map((one) => one.element).reverse();
    fill(list, shown.size ? elements : empty("Nothing has been said yet", advice));
    if (list.contains(focused)) focused.focus({ preventScroll: true });
    timer ??= setTimeout(() => reporting(showRest), isFirst ? 0 : SESSIONS_DELAY);
  }

  function onState(name, cause = "") {
    state.textContent = state.dataset.state = name;
    fill(trouble, withCommands(cause));
  }

  follow(wing, onNews, onState, signal);
  return [
    heading("Feed", state, field("Project", wings)),
    trouble,
    h("div.columns", list, h("aside", h("h2", "Latest sessions"), sessions)),
  ];
}

// Where observations tell what was answered, an exchange would say it twice.
function asPrompt(drawer) {
  const asked = drawer.kind === "exchange" && drawer.text.match(/^User: (.*?)(?:\nAssistant: |$)/s);
  return asked ? { ...drawer, text: asked[1].trim(), label: "prompt" } : drawer;
}

function summary(session) {
  const parts = Object.entries(PARTS).filter(([name]) => session[name].length);
  return h(
    "article.card.session",
    h(
      "div.about",
      h("span.badge", { "data-kind": "summary" }, session.model_written ? "model-written" : "summary"),
      h("span", session.wing),
      when(session.last),
    ),
    h("h3", sessionLink(session, clipped(session.title || session.request || session.session, 120))),
    parts.map(([name, title]) => [
      h("h4", title),
      h("ul", session[name].slice(0, 3).map((line) => h("li", clipped(line, 160)))),
    ]),
  );
}
