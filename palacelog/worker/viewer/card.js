// A drawer, as lists show it.

import { h, href, link } from "./dom.js";
import { origins } from "./links.js";
import { marked, patternOf } from "./marks.js";
import { when, withCommands } from "./parts.js";
import { excerpt } from "./text.js";

export function card(drawer, ...actions) {
  const title = drawer.kind === "file" ? place(drawer) : drawer.title;
  return h(
    "article.card",
    { "data-id": drawer.id, "data-opens": href(`drawer/${drawer.short_id}`) },
    about(drawer),
    title && h("h3", marked(link(`drawer/${drawer.short_id}`, {}, withCommands(title)), patternOf(drawer))),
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
    h("span.place", link("palace", { wing, room }, `${wing} / ${room}`)),
    when(drawer.time),
    origins(drawer),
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
