// A drawer, as lists show it.

import { h, link } from "./dom.js";
import { when } from "./parts.js";

const SHOWN = 420;
const LEAD = 80;

export function card(drawer, ...actions) {
  const title = drawer.kind === "file" ? place(drawer) : drawer.title;
  return h(
    "article.card",
    { "data-id": drawer.id },
    about(drawer),
    title && h("h3", link(`drawer/${drawer.short_id}`, {}, title)),
    excerpt(drawer),
    actions.length > 0 && h("div.actions", actions),
  );
}

export function about(drawer) {
  const { wing, room } = drawer;
  return h(
    "div.about",
    badge(drawer),
    drawer.model_written && h("span.badge", "model-written"),
    drawer.pinned && h("span.badge", "pinned"),
    drawer.superseded_by &&
      link(`drawer/${drawer.superseded_by}`, {}, `superseded by ${drawer.superseded_by.slice(0, 8)}`),
    drawer.superseded_by_model && h("span.badge", "model-written replacement"),
    link("palace", { wing, room }, `${wing} / ${room}`),
    when(drawer.time),
    h("code.id", link(`drawer/${drawer.short_id}`, {}, drawer.short_id)),
  );
}

export function place(drawer) {
  return drawer.line ? `${drawer.source}:${drawer.line}` : drawer.source;
}

function badge(drawer) {
  const name = drawer.label ?? drawer.kind;
  return h("span.badge", { "data-kind": name }, name);
}

function excerpt({ text, title, kind, matches = [] }) {
  const letters = Array.from(text); // Matches count code points.
  const skipped = title && text.startsWith(`${title}\n`) ? Array.from(title).length + 1 : 0;
  const inside = matches.filter(([from]) => from >= skipped);
  const crowd = (at) => inside.filter(([from]) => from >= at && from < at + SHOWN - LEAD).length;
  const best = inside.map(([from]) => from).reduce((a, b) => (crowd(b) > crowd(a) ? b : a), skipped);
  let start = Math.max(skipped, best - LEAD);
  while (start > skipped && start < best && /\S/.test(letters[start - 1])) start += 1;
  const end = Math.min(letters.length, start + SHOWN);
  const cut = (from, to) => letters.slice(from, to).join("").replace(/\n\s*\n/g, "\n");
  const parts = [start > skipped && "… "];
  for (const [from, to] of inside) {
    if (from < start || to > end) continue;
    parts.push(cut(start, from), h("mark", cut(from, to)));
    start = to;
  }
  const tag = kind === "file" ? "p.text.source" : "p.text";
  return h(tag, { dir: "auto" }, parts, cut(start, end), end < letters.length && " …");
}
