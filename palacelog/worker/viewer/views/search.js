import { get } from "../api.js";
import { card } from "../card.js";
import { fill, h, link, remember } from "../dom.js";
import { counted } from "../format.js";
import { button, choice, empty, field, heading, wingOptions, withCommands } from "../parts.js";
import { timeline } from "../timeline.js";

const HALLS = ["facts", "events", "discoveries", "preferences", "advice"];
const TYPES = (
  "file exchange observation note diary summary bugfix feature refactor change discovery decision"
).split(" ");

export async function search(values, signal) {
  const results = h("div.cards", { "aria-live": "polite" });
  const input = (name, type, more) => h("input", { name, type, value: values[name], ...more });
  const among = (name, options) => choice([["", "Any"], ...options], values[name], { name });
  let latest = 0;

  async function run(event) {
    event?.preventDefault();
    const asked = Object.fromEntries(new FormData(form));
    const turn = (latest += 1);
    remember("search", asked);
    results.ariaBusy = "true";
    const content = await answer(asked, signal).catch((error) => empty("No answer", error.message));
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
      field("Wing", among("wing", wingOptions(await get("wings")))),
      field("Room", input("room", "text", { size: 12 })),
      field("Hall", among("hall", HALLS.map((hall) => [`hall_${hall}`, hall]))),
      field("Type", among("type", TYPES.map((type) => [type, type]))),
      field("Since", input("since", "date")),
      field("Before", input("before", "date")),
    ),
  );
  if (!signal.aborted) run();
  return [heading("Search"), form, results];
}

async function answer(asked, signal) {
  if (!asked.query.trim()) {
    return empty("Ask as you would ask a colleague", "Such as: why did we change the login last week");
  }
  const found = await get("search", { ...asked, limit: 20 }, signal);
  const { hits, facts, notices, elsewhere, caution } = found;
  const fact = (one) =>
    link("graph", { entity: one.subject }, `${one.subject} ${one.predicate} ${one.object}`);
  const other = ([wing, count]) =>
    link("search", { ...asked, wing, room: "" }, `${wing} (${count})`);
  return [
    notices.map((notice) => h("p.notice", withCommands(notice))),
    caution !== "" && h("p.notice", caution),
    facts.length > 0 && h("p.chips", "Facts", facts.map(fact)),
    Object.keys(elsewhere).length > 0 && h("p.chips", "Also in", Object.entries(elsewhere).map(other)),
    hits.length
      ? [h("p.muted", `${counted(hits.length, "hit")}, the best first`), hits.map(hit)]
      : empty("Nothing relevant", "Try other words, or fewer filters."),
  ];
}

function hit(drawer) {
  const around = h("div");
  const toggle = async () => {
    fill(around, !around.firstChild && (await timeline(drawer.id)));
    opener.ariaExpanded = String(Boolean(around.firstChild));
  };
  const opener = button("Timeline", toggle, "quiet");
  opener.ariaExpanded = "false";
  const element = card(drawer, opener);
  element.append(around);
  return element;
}
