// What came before and after a drawer.

import { get } from "./api.js";
import { h, link } from "./dom.js";
import { clipped, moment } from "./format.js";
import { markdown } from "./markdown.js";

export async function timeline(id) {
  const { anchor, drawers } = await get(`drawers/${id}/timeline`);
  const step = (one) =>
    h(
      "li",
      { "aria-current": one.id === anchor && "true" },
      h("span.muted", one.line ? `line ${one.line}` : moment(one.time)),
      link(`drawer/${one.short_id}`, {}, clipped(one.title ?? words(one), 160)),
    );
  return h("ol.timeline", drawers.map(step));
}

// Without the signs of its Markdown, which on one line are only noise.
function words({ kind, text }) {
  if (kind === "file") return text;
  const prose = markdown(text);
  for (const block of prose.querySelectorAll("p, li, pre, td, th, h4, h5, h6")) block.append(" ");
  return prose.textContent.replace(/\s+/g, " ").trim();
}
