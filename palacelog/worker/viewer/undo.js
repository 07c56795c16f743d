// Undoing an operation, after showing what that would change.

import { post } from "./api.js";
import { h } from "./dom.js";
import { clipped, number } from "./format.js";
import { confirmed, toast } from "./parts.js";

const CHANGES = {
  added: "Drawers that come back",
  retired: "Drawers that go",
  edited: "Drawers whose text changes",
  moved: "Drawers that move",
  facts_gained: "Facts that come back",
  facts_lost: "Facts that go",
  wake_up_gained: "Lines that the wake-up gains",
  wake_up_lost: "Lines that the wake-up loses",
};

export async function undo(operation) {
  const route = `operations/${operation.operation}/undo`;
  const { plan, events, notices, changes, counts } = await post(route, { dry_run: true });
  const line = (one) => h("li", clipped(one.after?.text ?? one.text ?? one, 120));
  const lists = Object.entries(CHANGES)
    .filter(([name]) => counts[name])
    .map(([name, title]) => [
      h("h3", `${title} (${number(counts[name])})`),
      h("ul", changes[name].slice(0, 5).map(line)),
    ]);
  const hidden = `Changes in confidential wings, which are not shown: ${number(changes.hidden)}.`;
  const remarks = changes.hidden ? [...notices, hidden] : notices;
  const content = [remarks.map((remark) => h("p.muted", remark)), lists];
  if (await confirmed(`Undo this ${operation.action}?`, content, events > 0 && "Undo")) {
    await post(route, { plan });
    toast("Undone. The undo is in the ledger too, and can be undone in turn.");
    dispatchEvent(new Event("changed"));
  }
}
