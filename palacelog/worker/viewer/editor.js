// Editing a drawer's text. The draft lasts as long as the tab, until it is saved or discarded.

import { get } from "./api.js";
import { h } from "./dom.js";
import { button, changed } from "./parts.js";
import { change } from "./undo.js";

const key = (id) => `draft ${id}`;

// Its `text`, and what the drawer's text `was` when the editor opened.
export function draftOf(id) {
  return JSON.parse(sessionStorage.getItem(key(id)));
}

export function beginDraft({ id, text }) {
  sessionStorage.setItem(key(id), JSON.stringify({ text, was: text }));
}

export function dropDraft(prefix) {
  const own = Object.keys(sessionStorage).filter((name) => name.startsWith(key(prefix)));
  for (const name of own) sessionStorage.removeItem(name);
}

// Of a drawer that is no longer `live`, the draft can only be copied or discarded.
export function editor({ id, text: current, live }) {
  const { text, was } = draftOf(id);
  const oninput = () => sessionStorage.setItem(key(id), JSON.stringify({ text: area.value, was }));
  const area = h("textarea", { "aria-label": "Text", rows: 14, "data-focus": true, oninput }, text);
  const close = () => {
    dropDraft(id);
    changed();
  };
  async function save() {
    if (area.value === current.replace(/\r\n?/g, "\n")) return close(); // As the browser ends lines.
    try {
      await change(`drawers/${id}/edit`, { text: area.value, was: current }, "Edited.", () => dropDraft(id));
    } catch (error) {
      const isOvertaken = error.status === 409 && (await get(`drawers/${id}`)).text !== current;
      if (!isOvertaken && error.status !== 404) throw error;
      changed();
    }
  }
  const hasConflict = live && was !== current;
  const conflict = [
    h("p.notice", { role: "alert" }, "This drawer was changed elsewhere while you edited it, and your draft is not saved. History, below, shows that change."),
    h("h3", "Its text now"),
    h("p.words", { dir: "auto" }, current),
  ];
  return h(
    "div.editor",
    hasConflict && conflict,
    (hasConflict || !live) && h("h3", "Your draft"),
    area,
    h(
      "div.actions",
      button(hasConflict || !live ? "Discard my draft" : "Cancel", close),
      live && button(hasConflict ? "Replace it with my draft" : "Save", save, "primary"),
    ),
  );
}
