import { get } from "../api.js";
import { h, href, link } from "../dom.js";
import { counted, number } from "../format.js";
import { button, choice, empty, field, heading, paged, when } from "../parts.js";
import { undo } from "../undo.js";

const PAGE = 30;
const ACTIONS = "mine save capture kg edit pin move supersede forget undo sync import purge".split(" ");
const FINAL = ["choose-embedder", "pause", "resume", "purge"];

export async function ledger({ action = "" }) {
  const onchange = (event) => (location.hash = href("ledger", { action: event.target.value }));
  const actions = choice([["", "All"], ...ACTIONS.map((one) => [one, one])], action, { onchange });
  const next = (shown, limit) => get("operations", { action, limit, before_event: shown.at(-1)?.last_event });
  return [
    heading("Ledger", field("Action", actions)),
    h("p.muted", "Every change is an operation here. Undoing one adds another, and erases nothing."),
    (await paged(h("ol.operations"), PAGE, next, row)) ??
      empty("No such operation yet", "Mining, saving and hooks all write here."),
  ];
}

function row(operation) {
  const { first_event: first, last_event: last, effects, undone_by } = operation;
  return h(
    undone_by ? "li.undone" : "li",
    { "data-id": operation.operation },
    h("span.badge", { "data-kind": operation.action }, operation.action),
    h("div.what", h("span", operation.summary), subject(operation), effects.map(effect)),
    h("span.muted.events", first === last ? `event ${number(first)}` : `events ${number(first)}–${number(last)}`),
    when(operation.time),
    undone_by && h("span.muted.fate", "undone"),
    !undone_by && !FINAL.includes(operation.action) && button("Undo", () => undo(operation), "quiet"),
  );
}

// Wings are left to the effects, which say more.
function subject({ about, effects }) {
  const isWing = (name) => effects.some(({ wing }) => wing === name);
  if (!about || about.split(", ").every(isWing)) return null;
  const id = effects.length > 0 && about.match(/^([0-9a-f]{8})(?: in |$)/)?.[1];
  return h("span.muted", " · ", id ? h("code", link(`drawer/${id}`, {}, id)) : about);
}

function effect({ wing, ...counts }) {
  const parts = Object.entries(counts)
    .filter(([, count]) => count)
    .map(([verb, count], index) => `${index ? number(count) : counted(count, "drawer")} ${verb}`);
  return h("small.effect", h("b", wing), ` ${parts.join(", ")}`);
}
