import { get, post } from "../api.js";
import { about, place } from "../card.js";
import { fill, h, link } from "../dom.js";
import { clipped, counted, moment } from "../format.js";
import { sessionLink } from "../links.js";
import { button, empty, heading, toast } from "../parts.js";
import { wholeText } from "../text.js";
import { timeline } from "../timeline.js";
import { undo } from "../undo.js";

const changed = () => dispatchEvent(new Event("changed"));

export async function drawer({ id }) {
  const [found, past] = await Promise.allSettled([get(`drawers/${id}`), get(`drawers/${id}/history`)]);
  const versions = past.value ?? [];
  const history = versions.length > 0 && [h("h2", "History"), h("ol.timeline", versions.map(version))];
  if (found.status === "rejected") {
    if (!versions.length) throw found.reason;
    const advice = "It is out of every search and context. Undoing that under Ledger brings it back.";
    return [heading(`Drawer ${id}`), empty("This drawer was forgotten", advice), history];
  }
  const one = found.value;
  const body = h("div", await wholeText(one));
  const details = Object.entries({
    Said: moment(one.time),
    Hall: one.hall?.replace("hall_", ""),
    Source: place(one),
    Session: one.session && sessionLink(one, one.session),
    Quotes: one.cites && link(`drawer/${one.cites}`, {}, one.cites.slice(0, 8)),
    Size: counted(one.tokens, "token"),
  }).filter(([, value]) => value);
  return [
    heading(`Drawer ${one.short_id}`, versions.length > 0 && one.live && actions(one, body)),
    !one.live && h("p.notice", "A newer version of its source has replaced this drawer."),
    h(
      "div.columns",
      h(
        "section",
        h("article.card", about(one), body),
        versions.length > 0 && [h("h2", "Around it"), await timeline(one.id)],
      ),
      h(
        "aside",
        h("dl", details.map(([name, value]) => [h("dt", name), h("dd", value)])),
        history,
      ),
    ),
  ];
}

function actions(one, body) {
  async function change(action, said, values) {
    await post(`drawers/${one.id}/${action}`, values);
    const [operation] = await get("operations", { action, limit: 1 });
    toast(said, operation && button("Undo", () => undo(operation)));
    changed();
  }
  function edit() {
    const text = h("textarea", { "aria-label": "Text", rows: 14 }, one.text);
    const first = text.value; // With its line ends as the browser has them.
    const save = () =>
      text.value === first ? changed() : change("edit", "Edited.", { text: text.value });
    fill(body, text, h("div.actions", button("Cancel", changed), button("Save", save, "primary")));
    text.focus();
  }
  return [
    one.pinned
      ? button("Unpin", () => change("unpin", "Unpinned."))
      : button("Pin", () => change("pin", "Pinned. It comes first in every wake-up.")),
    !one.cites && button("Edit", edit),
    button("Forget", () => change("forget", "Forgotten."), "danger"),
  ];
}

function version({ drawer, time, action, retired_by }) {
  const told = `${moment(time)} · ${action}${retired_by ? `, ended by ${retired_by}` : ""}`;
  return h("li", h("span.muted", told), h("span", clipped(drawer.text, 140)));
}
