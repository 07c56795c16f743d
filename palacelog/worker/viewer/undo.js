// Undoing an operation, after showing what that would change.

import { post, send } from "./api.js";
import { h } from "./dom.js";
import { clipped, number } from "./format.js";
import { button, changed, confirmed, firstOf, toast, withCommands } from "./parts.js";
import { inOneLine } from "./text.js";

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

// Makes a change, and offers to undo that very one. `then` runs before the view is drawn again.
export async function change(route, values, said, then = () => {}) {
  const operation = (await send(route, values)).headers.get("palacelog-operation");
  then();
  toast(said, operation && button("Undo", () => undo({ operation })));
  changed();
}

export async function undo({ operation, action = "change" }) {
  const route = `operations/${operation}/undo`;
  let preview = await post(route, { dry_run: true });
  let warning = null;
  while (await confirmed(`Undo this ${action}?`, [warning, told(preview)], preview.events > 0 && "Undo")) {
    try {
      await post(route, { plan: preview.plan });
      toast("Undone. The undo is in the ledger too, and can be undone in turn.");
      return changed();
    } catch (error) {
      if (error.status !== 409) throw error;
      const { plan } = preview;
      preview = await post(route, { dry_run: true });
      if (preview.plan === plan) throw error;
      warning = h("p.notice", "The palace changed meanwhile, so nothing was undone. This is how it stands now.");
    }
  }
}

function told({ events, notices, changes, counts }) {
  const words = (one) => (one.kind ? inOneLine(one) : (one.text ?? one));
  const line = (one) => clipped(words(one.after ?? one), 120);
  const lists = Object.entries(CHANGES)
    .filter(([name]) => counts[name])
    .map(([name, title]) => [
      h("h3", `${title} (${number(counts[name])})`),
      firstOf(changes[name].map(line), 5, counts[name]),
    ]);
  const remarks = [
    !events && "Nothing is left to undo.",
    ...notices.slice(1), // The first names the operation by its id.
    changes.hidden && `Changes in confidential wings, which are not shown: ${number(changes.hidden)}.`,
  ].filter(Boolean);
  if (!remarks.length && !lists.length) remarks.push("No drawer's text or place changes, and no fact.");
  return [remarks.map((remark) => h("p.muted", withCommands(remark))), lists];
}
