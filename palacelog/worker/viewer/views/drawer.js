import { get } from "../api.js";
import { about, place } from "../card.js";
import { h, link } from "../dom.js";
import { draftNames, draftOf, dropDraft, editor, keepDraft } from "../editor.js";
import { clipped, counted, moment } from "../format.js";
import { sessionLink } from "../links.js";
import { button, changed, empty, heading, withCommands } from "../parts.js";
import { wholeText } from "../text.js";
import { timeline } from "../timeline.js";
import { change, undo } from "../undo.js";
import { versionList } from "../versions.js";

// Why a drawer is gone, by the action that ended it. Undoing that brings it back.
const REMOVALS = {
  forget: "This drawer was forgotten",
  undo: "An undo removed this drawer",
  sync: "A sync found this text gone from its file",
  edit: "An edit changed the words that this drawer came from",
};

export async function drawer({ id }) {
  const [found, past] = await Promise.allSettled([get(`drawers/${id}`), get(`drawers/${id}/history`)]);
  const failed = [found, past].find(({ reason }) => reason && reason.status !== 404);
  if (failed) throw failed.reason;
  const [one, versions] = [found.value, past.value ?? []];
  const history = versions.length > 0 && [h("h2", "History"), versionList(versions)];
  const last = versions.findLast(({ drawer }) => drawer.id.startsWith(one?.id ?? id.toLowerCase())) ?? versions.at(-1);
  if (!one && !last) {
    draftNames(id).forEach(dropDraft); // It may have been purged.
    throw found.reason;
  }
  if (!one) {
    const unsaved = draftOf(last.drawer.id) && editor({ ...last.drawer, live: false });
    return [heading(`Drawer ${last.drawer.short_id}`), gone(last, versions, found.reason), unsaved, history];
  }
  const [text, title] = await Promise.all([wholeText(one), sessionTitle(one)]);
  const body = h("div", text);
  const details = Object.entries({
    Said: moment(one.time),
    Filed: versions.length > 0 && `${moment(versions[0].time)} · ${versions[0].action}`,
    Hall: one.hall?.replace("hall_", ""),
    Source: place(one),
    Session: one.session && sessionLink(one, withCommands(clipped(title ?? one.session, 120))),
    Quotes: one.cites && link(`drawer/${one.cites}`, {}, one.cites.slice(0, 8)),
    Size: counted(one.tokens, "token"),
  }).filter(([, value]) => value);
  return [
    heading(`Drawer ${one.short_id}`, last && one.live && actions(one)),
    last && !one.live && gone(last, versions),
    h(
      "div.columns",
      h(
        "section",
        h("article.card", about(one), draftOf(one.id) ? editor(one) : body),
        (versions.length > 1 || !one.live) && history,
        last && [h("h2", "Around it"), await timeline(one.id)],
      ),
      h("aside", h("dl", details.map(([name, value]) => [h("dt", name), h("dd", value)]))),
    ),
  ];
}

async function sessionTitle({ id, session, live }) {
  try {
    return session && live ? (await get(`sessions/${id}`, { limit: 1 })).title : null;
  } catch (error) {
    if (error.status !== 404) throw error; // A commit outlasts the session that made it.
  }
}

// `refusal` is why the worker does not give it, if it does not.
function gone({ retired_by: action, retired_at, retired_in: operation }, versions, refusal) {
  const advice = `It has been out of every search and briefing${retired_at ? ` since ${moment(retired_at)}` : ""}.`;
  const newer = versions.findLast(({ drawer }) => drawer.live)?.drawer;
  const onward = newer && link(`drawer/${newer.short_id}`, {}, "Open the current version");
  if (action in REMOVALS && operation) {
    return empty(REMOVALS[action], advice, button("Bring it back", () => undo({ operation, action })), onward);
  }
  const title = newer ? "A newer version has replaced this drawer" : "Its source no longer has this text";
  const ledger = link("ledger", { action }, "See the ledger");
  return refusal ? empty("This drawer is withdrawn", refusal.message, ledger) : empty(title, advice, onward ?? ledger);
}

function actions(one) {
  const make = (action, said) => () => change(`drawers/${one.id}/${action}`, {}, said);
  const edit = () => {
    keepDraft(one.id, { text: one.text, was: one.text });
    changed();
  };
  return [
    one.pinned
      ? button("Unpin", make("unpin", "Unpinned."))
      : button("Pin", make("pin", "Pinned. It comes first in every wake-up.")),
    !one.cites && !draftOf(one.id) && button("Edit", edit),
    button("Forget", make("forget", "Forgotten."), "danger"),
  ];
}
