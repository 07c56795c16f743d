// Drafts, and editing a drawer's text. A draft lasts as long as the tab, until it is saved or discarded.

import { get } from "./api.js";
import { h } from "./dom.js";
import { button, changed } from "./parts.js";
import { change } from "./undo.js";

const key = (name) => `draft ${name}`;

// Its `text`, and whatever else its editor keeps. The name of one for a drawer begins with its id.
export function draftOf(name) {
  return JSON.parse(sessionStorage.getItem(key(name)));
}

export function keepDraft(name, draft) {
  sessionStorage.setItem(key(name), JSON.stringify(draft));
}

export function dropDraft(name) {
  sessionStorage.removeItem(key(name));
}

export function draftNames(prefix = "") {
  const keys = Object.keys(sessionStorage).filter((name) => name.startsWith(key(prefix)));
  return keys.map((name) => name.slice(key("").length));
}

// Gives a field its draft, and keeps there whatever is typed.
export function drafting(name, field) {
  field.value = draftOf(name)?.text ?? "";
  field.addEventListener("input", () => keepDraft(name, { ...draftOf(name), text: field.value }));
  return field;
}

// Of a drawer that is no longer `live`, the draft can only be copied or discarded.
export function editor({ id, text: current, live }) {
  const { was } = draftOf(id); // The drawer's text when the editor opened.
  const area = drafting(id, h("textarea", { "aria-label": "Text", rows: 14, "data-focus": true }));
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
