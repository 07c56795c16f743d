import { get } from "../api.js";
import { card } from "../card.js";
import { fill, h, link, remember } from "../dom.js";
import { counted, number } from "../format.js";
import { button, choice, empty, field, heading, paged, unknownWing, wingOptions, withCommands } from "../parts.js";
import { timeline } from "../timeline.js";
import { kept } from "../visit.js";

const PAGE = 20;
// A search ranks this many candidates anyway. More are asked for once the reader has seen them all.
const [AT_FIRST, AT_MOST] = [100, 1000];
const NARROWING = ["room", "hall", "type", "since", "before"]; // On a phone they start folded, unless set.
const HALLS = ["facts", "events", "discoveries", "preferences", "advice"];
const TYPES = (
  "file exchange observation note diary summary commit bugfix feature refactor change discovery decision"
).split(" ");

export async function search(values, signal) {
  const results = h("div.cards", { "aria-live": "polite" });
  const input = (name, type, more) => h("input", { name, type, value: values[name], ...more });
  const among = (name, options) => choice([["", "Any"], ...options], values[name], { name });
  const memory = kept("search");
  let latest = 0;

  async function run(event) {
    event?.preventDefault();
    const asked = Object.fromEntries(new FormData(form));
    if (event) Object.assign(memory, { hits: {}, timelines: {} });
    const turn = (latest += 1);
    remember("search", asked);
    results.ariaBusy = "true";
    const content = await answer(asked, memory, signal).catch((error) => empty("No answer", error.message));
    if (turn !== latest) return;
    results.ariaBusy = null;
    fill(results, content);
  }

  const form = h(
    "form.search",
    { role: "search", onsubmit: run },
    h(
      "div.ask",
      input("query", "search", {
        "data-focus": true,
        "aria-label": "Search",
        placeholder: "A question, some words, or an identifier",
      }),
      h("button.primary", "Search"),
    ),
    h(
      "div.filters",
      { onchange: run },
      field("Project", among("wing", wingOptions(await get("wings")))),
      h(
        "details",
        { open: matchMedia("(min-width: 46.01rem)").matches || NARROWING.some((name) => values[name]) },
        h("summary", "More filters"),
        h(
          "div.filters",
          field("Room", input("room", "text", { size: 12 })),
          field("Hall", among("hall", HALLS.map((hall) => [`hall_${hall}`, hall]))),
          field("Type", among("type", TYPES.map((type) => [type, type]))),
          field("Since", input("since", "date")),
          field("Before", input("before", "date")),
        ),
      ),
    ),
  );
  if (!signal.aborted) await run();
  return [heading("Search"), form, results];
}

async function answer(asked, memory, signal) {
  if (!asked.query.trim()) {
    const advice = empty("Ask as you would ask a colleague", "Such as: why did we change the login last week");
    return [await unknownWing(asked.wing, signal), advice];
  }
  const search = (limit) => get("search", { ...asked, limit }, signal);
  const { hits, facts, notices, elsewhere, caution } = await search(AT_FIRST);
  let isCut = hits.length === AT_FIRST;
  const total = () => `${number(hits.length)}${isCut ? " or more" : ""}`;
  const tally = h("p.muted");
  async function next(shown, limit) {
    if (hits.length === AT_FIRST && isCut && shown.length + limit > AT_FIRST) {
      const [known, all] = [new Set(hits.map(({ id }) => id)), (await search(AT_MOST)).hits];
      hits.push(...all.filter(({ id }) => !known.has(id)));
      isCut = all.length === AT_MOST;
    }
    tally.textContent = `${isCut ? `${total()} hits` : counted(hits.length, "hit")}, the best first`;
    return hits.slice(shown.length, shown.length + limit);
  }
  const opened = (memory.timelines ??= {});
  const reopened = hits.length > 0 && Object.keys(opened).map(async (id) => [id, await timeline(id).catch(() => null)]);
  const timelines = new Map(await Promise.all(reopened || []));
  const render = (drawer) => hit(drawer, opened, timelines.get(drawer.id));
  const list = await paged(h("div.cards"), PAGE, next, render, { total, memory: (memory.hits ??= {}) });
  const fact = (one) =>
    link("graph", { entity: one.subject }, `${one.subject} ${one.predicate} ${one.object}`);
  const other = ([wing, count]) =>
    link("search", { ...asked, wing, room: "" }, `${wing} (${count})`);
  return [
    notices.map((notice) => h("p.notice", withCommands(notice))),
    caution !== "" && h("p.notice", withCommands(caution)),
    facts.length > 0 && h("p.chips", "Facts", facts.map(fact)),
    Object.keys(elsewhere).length > 0 && h("p.chips", "Also in", Object.entries(elsewhere).map(other)),
    list ? [tally, list] : empty("Nothing relevant", "Try other words, or fewer filters."),
  ];
}

function hit(drawer, opened, steps) {
  const around = h("div", steps);
  const note = () => {
    opener.ariaExpanded = String(Boolean(around.firstChild));
    if (around.firstChild) opened[drawer.id] = true;
    else delete opened[drawer.id];
  };
  const toggle = async () => {
    fill(around, !around.firstChild && (await timeline(drawer.id)));
    note();
  };
  const opener = button("Timeline", toggle, "quiet");
  note();
  const element = card(drawer, opener);
  element.append(around);
  return element;
}
