import { get } from "../api.js";
import { card } from "../card.js";
import { fill, h, href, link } from "../dom.js";
import { clipped, number } from "../format.js";
import { sessionHref, sessionLink } from "../links.js";
import { follow } from "../live.js";
import { button, choice, empty, field, firstOf, heading, reporting } from "../parts.js";
import { unknownWing, when, wingOptions, withCommands } from "../parts.js";
import { kept } from "../visit.js";
import { repeats } from "./sessions.js";

const PAGE = 50;
const LARGEST_PAGE = 500;
const KINDS = "exchange,observation,summary,note,diary"; // Those that news tells of.
const SESSIONS_DELAY = 1500;
const PARTS = { learned: "Learned", completed: "Completed", next_steps: "Next" };

export async function feed({ wing = "" }, signal) {
  const state = h("span.state", { role: "status" }, "connecting");
  const [list, sessions, trouble, unknown] = [h("div.cards"), h("div.cards"), h("p.notice"), h("div")];
  const wings = h("select", { onchange: () => (location.hash = href("feed", { wing: wings.value })) });
  const count = h("span.muted");
  const foot = h("div.more", button("Show more", () => fetchNewest(shown.size + PAGE)), count);
  const memory = kept("feed");
  const observed = new Set();
  let shown = new Map();
  let [event, total, timer] = [null, 0, null];

  async function showRest() {
    timer = null;
    const [sizes, notice] = await Promise.all([get("wings", {}, signal), unknownWing(wing, signal)]);
    const options = choice([["", "All projects"], ...wingOptions(sizes)], wing);
    if (options.textContent !== wings.textContent) fill(wings, [...options.children]);
    wings.value = wing;
    fill(unknown, notice);
    const found = notice ? [] : await get("sessions", { wing, limit: 4 }, signal);
    fill(sessions, found.length ? found.map(summary) : h("p.muted", "None yet."));
  }

  // From the top, since arrivals and removals shift what an offset would mean.
  async function fetchNewest(length) {
    memory.length = length;
    for (let offset = 0; offset < Math.min(length, total); offset += LARGEST_PAGE) {
      const limit = Math.min(LARGEST_PAGE, length - offset);
      const page = await get("drawers", { wing, type: KINDS, limit, offset }, signal);
      add(page.filter(({ id }) => !shown.has(id)), false);
    }
    draw();
  }

  function add(drawers, isFresh) {
    for (const one of drawers) if (one.work && one.session) observed.add(one.session);
    for (const one of drawers.toReversed()) {
      const isUnanswered = one.messages.every(({ role }) => role === "user");
      const element = card(isUnanswered || observed.has(one.session) ? asPrompt(one) : one);
      element.classList.toggle("fresh", isFresh);
      element.addEventListener("animationend", () => element.classList.remove("fresh"));
      shown.set(one.id, { element, time: Date.parse(one.time) });
    }
  }

  function draw() {
    const room = (memory.length ?? PAGE) + PAGE; // Arrivals push the oldest out only after a while.
    shown = new Map([...shown].sort(([, a], [, b]) => a.time - b.time).slice(-room));
    const advice =
      "Prompts, observations and notes appear here as they happen. `palacelog install` connects " +
      "your assistant, and `palacelog save` keeps a note. Mined files are under Palace.";
    const focused = document.activeElement;
    const elements = [...shown.values()].map((one) => one.element).reverse();
    fill(list, shown.size ? elements : empty("Nothing has been said yet", advice));
    if (list.contains(focused)) focused.focus({ preventScroll: true });
    foot.hidden = shown.size >= total;
    count.textContent = `${number(shown.size)} of ${number(total)}`;
  }

  async function take(news) {
    // What is older than the last card waits for its own page, or the list would have a gap.
    const [last] = foot.hidden || news.whole ? [] : shown.values();
    ({ event, total } = news);
    if (news.whole) shown.clear();
    for (const id of news.retired) shown.delete(id);
    add(news.drawers.filter(({ time }) => !(Date.parse(time) < last?.time)), !news.whole);
    if (shown.size < Math.min(total, memory.length ?? PAGE)) await fetchNewest(memory.length ?? PAGE);
    else draw();
  }

  function onNews(news) {
    if (news.event === event && !news.whole) return;
    reporting(() => take(news));
    timer ??= setTimeout(() => reporting(showRest), SESSIONS_DELAY);
  }

  function onState(name, cause = "") {
    state.textContent = state.dataset.state = name;
    fill(trouble, withCommands(cause));
  }

  const all = h("p", link("sessions", { wing }, "All sessions"));
  const aside = h("aside", h("h2", "Latest sessions"), sessions, all);
  await Promise.all([get("news", { wing }, signal).then(take), showRest()]);
  follow(wing, event, onNews, onState, signal);
  return [
    heading("Feed", state, field("Project", wings)),
    trouble,
    unknown,
    h("div.columns.aside-first", h("section", list, foot), aside),
  ];
}

// Where observations tell what was answered, an exchange would say it twice.
function asPrompt(drawer) {
  const asked = drawer.kind === "exchange" && drawer.text.match(/^User: (.*?)(?:\nAssistant: |$)/s);
  return asked ? { ...drawer, text: asked[1].trim(), label: "prompt" } : drawer;
}

function summary(session) {
  const title = session.title || session.request || session.session;
  const parts = Object.entries(PARTS)
    .map(([name, label]) => [label, session[name].filter((line) => !repeats(line, title))])
    .filter(([, lines]) => lines.length);
  return h(
    "article.card.session",
    { "data-opens": sessionHref(session) },
    h(
      "div.about",
      h("span", session.wing),
      when(session.last),
      session.model_written && h("span.badge", { "data-kind": "summary" }, "model-written"),
    ),
    h("h3", sessionLink(session, withCommands(clipped(title, 120)))),
    parts.map(([label, lines]) => [
      h("h4", label),
      firstOf(lines.map((line) => withCommands(clipped(line, 160))), 3),
    ]),
  );
}
