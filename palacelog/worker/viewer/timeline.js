// What came before and after a drawer.

import { get } from "./api.js";
import { h, link } from "./dom.js";
import { clipped, moment } from "./format.js";
import { inOneLine } from "./text.js";

export async function timeline(id) {
  const { anchor, drawers } = await get(`drawers/${id}/timeline`);
  const { session } = drawers.find((one) => one.id === anchor) ?? {};
  const isElsewhere = (one) => session && one.session && one.session !== session;
  const step = (one) =>
    h(
      "li",
      { "aria-current": one.id === anchor && "true" },
      h("span.muted", one.line ? `line ${one.line}` : moment(one.time), isElsewhere(one) && " · another session"),
      link(`drawer/${one.short_id}`, {}, clipped(one.title ?? inOneLine(one), 160)),
    );
  return h("ol.timeline", drawers.map(step));
}
