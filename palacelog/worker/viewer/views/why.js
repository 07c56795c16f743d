// The story of a file or a commit: its changes, each with what was asked and why it was done so.

import { get } from "../api.js";
import { h, href, link } from "../dom.js";
import { counted, day } from "../format.js";
import { sessionLink, whyLink } from "../links.js";
import { markdown } from "../markdown.js";
import { shortened } from "../marks.js";
import { choice, empty, heading, wingOptions, withCommands } from "../parts.js";
import { verbatim, verbatimSwitch } from "../text.js";
import { commitExcerpt, commitText } from "../work.js";

const BUDGET = 4000; // In tokens: about ten changes with their reasons.
const MOST = 64000;
const QUOTED = 700; // In characters, of each quote in a story of several changes.
const TIES = {
  hash: "git printed its hash there",
  message: "its message was written there",
  squash: "it squashes commits made there",
  files: "inferred from the files edited there, and when",
};
const QUOTES = { approved: "Approved plan", answer: "The user's answer", pasted: "Pasted" };

export async function why({ target = "", wing = "", budget = BUDGET }, signal) {
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = href("why", { target: asked.value.trim(), wing: wings.value });
  };
  const asked = h("input", {
    type: "search",
    value: target,
    "data-focus": !target,
    "aria-label": "Commit or file",
    placeholder: "A commit, a path, or PATH:LINE",
  });
  const options = [["", "All projects"], ...wingOptions(await get("wings"))];
  const wings = choice(options, wing, { "aria-label": "Project", onchange: onsubmit });
  const failed = (error) => empty("No answer", error.message);
  const told = target
    ? await get("why", { target, wing, budget }, signal).then((found) => story(found, wing, budget), failed)
    : await suggestions(wing);
  return [heading("Why"), h("form.ask.why", { onsubmit }, asked, wings, h("button.primary", "Ask")), told];
}

async function suggestions(wing) {
  const commits = await get("drawers", { wing, type: "commit", limit: 12 });
  const advice = "Name a file that a session has changed. `palacelog mine REPOSITORY --mode git` adds commits.";
  if (!commits.length) return empty("Why is this code as it is?", advice);
  const line = (one) =>
    h("li", h("span.muted", `${day(one.time)} · ${one.wing}`), whyLink(one.commit.slice(0, 12), one.wing, one.title));
  return [h("h2", "The latest commits"), h("ol.timeline", commits.map(line))];
}

function story({ target, commits, sessions, drawers, reasons, text, notices }, wing, budget) {
  const cited = new Map(drawers.map((drawer) => [drawer.id, drawer]));
  const works = drawers.filter(({ work }) => work).sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  // Edits that no known commit holds are told by the first work that followed their request.
  const turnOf = ({ request, reasoning, session }) => {
    const asked = cited.get((request ?? reasoning[0])?.id);
    const follows = (one) => one.session === session && !(Date.parse(one.time) < Date.parse(asked?.time));
    return works.find(follows) ?? asked;
  };
  const changes = [
    ...commits.map((one) => ({ drawer: one, reason: reasons.find(({ commit }) => commit === one.commit) })),
    ...reasons.filter(({ commit }) => !commit).map((reason) => ({ drawer: turnOf(reason), reason })),
  ].filter(({ drawer }) => drawer);
  changes.sort((a, b) => Date.parse(b.drawer.time) - Date.parse(a.drawer.time));
  const quoted = new Set();
  const list = h("ol.story", changes.map((one) => h("li", change(one, changes.length > 1, cited, quoted))));
  const body = h("div");
  const swap = verbatimSwitch(body, list, () => h("div.card", verbatim(text)));
  const isCut = /^Also:$|beyond the budget\.$/m.test(text) && budget < MOST;
  const more = isCut && link("why", { target, wing, budget: budget * 4 }, "Explain more of them");
  const size = [commits.length && counted(commits.length, "commit"), sessions.length && counted(sessions.length, "session")];
  return [
    notices.map((notice) => h("p.notice", withCommands(notice))),
    text && [h("div.heading", h("span.muted", size.filter(Boolean).join(" and ")), h("div.tools", more, swap)), body],
  ];
}

function change({ drawer, reason }, isOneOfMany, cited, quoted) {
  const { commit, title, wing, live, label, session, tie, time } = drawer;
  const about = h(
    "div.about",
    h("span.badge", { "data-kind": commit ? "commit" : "change" }, commit ? "commit" : "edit"),
    commit && (label || !live) && h("span.badge", live ? label : "not mined"),
    h("time", { datetime: time }, day(time)),
    session ? sessionLink(live ? drawer : { session, id: drawer.made_by }, "session") : h("span.muted", "no session is tied to it"),
    reason && tie && h("span.muted", TIES[tie] ?? tie),
    commit && h("code.id", live ? link(`drawer/${drawer.short_id}`, {}, commit.slice(0, 8)) : commit.slice(0, 8)),
  );
  const name = title && h("h3", commit ? whyLink(commit.slice(0, 12), wing, title) : sessionLink(drawer, title));
  if (!reason) return h("article.brief", about, name);
  const quote = ([label, { id, text }]) => {
    const said = cited.get(id);
    quoted.add(id + text);
    const { superseded_by: newer } = said;
    return h(
      "figure",
      h(
        "figcaption",
        h("b", label),
        said.model_written && h("span.badge", "model-written"),
        newer && link(`drawer/${newer}`, {}, `superseded by ${newer.slice(0, 8)}`),
        source(said, "read on"),
      ),
      isOneOfMany ? shortened(markdown(text), QUOTED) : markdown(text),
    );
  };
  const quotes = [
    ["Earlier request", reason.earlier],
    [reason.request?.kind === "approved" ? QUOTES.approved : "Request", reason.request],
    ...reason.reasoning.map((one) => [QUOTES[one.kind] ?? "Reasoning", one]),
  ].filter(([, one]) => one);
  const repeated = quotes.filter(([, { id, text }]) => quoted.has(id + text));
  const pointer = ([label, { id }], index) => [index > 0 && ", ", source(cited.get(id), label.toLowerCase())];
  return h(
    "article.card",
    about,
    name,
    commit && (isOneOfMany ? commitExcerpt : commitText)(drawer.text.slice(title?.length ?? 0), wing),
    repeated.length > 0 && h("p.text.muted.footer", "As for a change above: ", repeated.map(pointer)),
    quotes.filter((one) => !repeated.includes(one)).map(quote),
  );
}

function source(drawer, words) {
  return drawer.session ? sessionLink(drawer, words) : link(`drawer/${drawer.id}`, {}, words);
}
