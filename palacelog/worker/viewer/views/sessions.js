import { get } from "../api.js";
import { h, href } from "../dom.js";
import { clipped, counted } from "../format.js";
import { sessionHref, sessionLink } from "../links.js";
import { choice, empty, field, heading, paged, wingOptions, withCommands } from "../parts.js";

const PAGE = 30;
const OUTCOMES = 3;

export const clock = (time) => new Date(time).toLocaleTimeString("en-GB", { timeStyle: "short" });

export async function sessions({ wing = "", until = "" }) {
  const go = () => (location.hash = href("sessions", { wing: wings.value, until: date.value }));
  const wings = choice([["", "All projects"], ...wingOptions(await get("wings"))], wing, { onchange: go });
  // A year that is being typed passes through 0002, 0020 and 0202.
  const onchange = () => date.value.startsWith("0") || go();
  const date = h("input", { type: "date", value: until, onchange });
  const before = until && dayAfter(until);
  const next = (shown, limit) => get("sessions", { wing, before, limit, offset: shown.length });
  let lastDay = null;
  const entry = (one) => {
    const day = new Date(one.last).toLocaleDateString("en-GB", { dateStyle: "full" });
    return h("div", day !== lastDay && h("h2", (lastDay = day)), summary(one, !wing));
  };
  const advice = "`palacelog install` records new sessions, and `palacelog backfill` files the past ones.";
  const nothing = until ? empty("No session is that old") : empty("There are no sessions yet", advice);
  return [
    heading("Sessions", field("Project", wings), field("Up to", date)),
    (await paged(h("div.cards.days"), PAGE, next, entry)) ?? nothing,
  ];
}

function dayAfter(date) {
  const time = new Date(`${date}T00:00`);
  if (isNaN(time)) throw new Error(`${date} is no date such as 2026-03-02.`);
  time.setDate(time.getDate() + 1);
  return time.toISOString();
}

// Whether a line only says the title again, perhaps under another label such as "Cause:".
export function repeats(line, title) {
  const opening = (text) => text.replace(/^[\w ]{1,20}: /, "").slice(0, 60);
  return opening(line) === opening(title);
}

function summary(one, namesWing) {
  const title = one.title || one.request || one.session;
  const commits = one.work.reduce((total, piece) => total + piece.commits.length, 0);
  const outcomes = [...one.completed, ...one.learned].filter((line) => !repeats(line, title));
  const line = (text) => h("li", withCommands(clipped(text, 200)));
  return h(
    "article.card.session",
    { "data-id": one.session, "data-opens": sessionHref(one) },
    h(
      "div.about",
      h("time", { datetime: one.last }, clock(one.last)),
      namesWing && h("b", one.wing),
      one.branch && h("code.muted", one.state ? `${one.branch} (${one.state})` : one.branch),
      h("span.muted", counted(one.drawers, "drawer")),
      commits > 0 && h("span.badge", { "data-kind": "commit" }, counted(commits, "commit")),
      (one.model_written || one.title_model_written) &&
        h("span.muted", one.model_written ? "model-written" : "model-written title"),
    ),
    h("h3", sessionLink(one, withCommands(clipped(title, 160)))),
    outcomes.length > 0 && h("ul.muted", outcomes.slice(0, OUTCOMES).map(line)),
  );
}
