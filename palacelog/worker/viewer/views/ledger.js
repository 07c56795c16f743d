import { get } from "../api.js";
import { h, href } from "../dom.js";
import { number } from "../format.js";
import { button, choice, empty, field, heading, paged, when } from "../parts.js";
import { undo } from "../undo.js";

const PAGE = 30;
const ACTIONS = "mine save capture kg edit pin move forget undo sync import purge".split(" ");
const FINAL = ["choose-embedder", "pause", "resume", "purge"];

export async function ledger({ action = "" }) {
  const onchange = (event) => (location.hash = href("ledger", { action: event.target.value }));
  const actions = choice([["", "All"], ...ACTIONS.map((one) => [one, one])], action, { onchange });
  const next = (shown) => get("operations", { action, limit: PAGE, before: shown.at(-1)?.time });
  return [
    heading("Ledger", field("Action", actions)),
    h("p.muted", "Every change is an operation here. Undoing one adds another, and erases nothing."),
    (await paged(h("ol.operations"), PAGE, next, row)) ??
      empty("No such operation yet", "Mining, saving and hooks all write here."),
  ];
}

function row(operation) {
  const { first_event: first, last_event: last } = operation;
  return h(
    "li",
    h("span.badge", { "data-kind": operation.action }, operation.action),
    h("span.what", operation.summary, operation.about && h("span.muted", ` · ${operation.about}`)),
    h("span.muted.events", first === last ? `event ${number(first)}` : `events ${number(first)}–${number(last)}`),
    when(operation.time),
    FINAL.includes(operation.action) ? h("span") : button("Undo", () => undo(operation), "quiet"),
  );
}
