// A drawer's history, with what each version changed.

import { h } from "./dom.js";
import { moment } from "./format.js";

const CONTEXT = 160; // Characters of unchanged text that stay on each side of a change.

export function versionList(versions) {
  const ended = ({ retired_by, retired_at }) =>
    retired_at && h("li", h("span.muted", `${moment(retired_at)} · ended by ${retired_by}`));
  const steps = versions.map((one, index) => {
    const next = versions[index + 1];
    return [version(one, index === 0), one.retired_in !== next?.operation && ended(one)];
  });
  return h("ol.timeline.versions", steps);
}

function version({ drawer, time, action, difference }, isFirst) {
  const isChanged = difference.some(([kind]) => kind !== "kept");
  const shown = (isFirst || isChanged) && marked(difference);
  const isWhole = !isChanged && shown?.textContent === drawer.text;
  return h(
    "li",
    h("span.muted", `${moment(time)} · ${action}`),
    shown,
    shown && !isWhole && h("details", h("summary", "This version in full"), words(drawer.text)),
  );
}

function marked(difference) {
  const piece = ([kind, text], index) => {
    if (kind !== "kept") return h(kind === "added" ? "ins" : "del", text);
    const letters = Array.from(text);
    if (letters.length <= 3 * CONTEXT) return text;
    const head = index > 0 || difference.length === 1 ? letters.slice(0, CONTEXT).join("") : "";
    const tail = index < difference.length - 1 ? letters.slice(-CONTEXT).join("") : "";
    return `${head.replace(/\s+\S{0,20}$/, "")} … ${tail.replace(/^\S{0,20}\s+/, "")}`; // Between words.
  };
  return words(difference.map(piece));
}

const words = (content) => h("p.words", { dir: "auto" }, content);
