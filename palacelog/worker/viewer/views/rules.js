// The briefing as the next session gets it, and the rules behind it.

import { get } from "../api.js";
import { card } from "../card.js";
import { fill, h, href, link } from "../dom.js";
import { draftNames, draftOf, drafting, dropDraft, keepDraft } from "../editor.js";
import { counted, day, number } from "../format.js";
import { sessionLink } from "../links.js";
import { button, choice, empty, field, heading, paged, reporting, slices } from "../parts.js";
import { unknownWing, wingOptions, withCommands } from "../parts.js";
import { verbatim, verbatimSwitch } from "../text.js";
import { change } from "../undo.js";
import { kept } from "../visit.js";

const PAGE = 20;
const STANDING = ["declared", "confirmed", "saved", "inferred"];
const OTHERS = [
  ["Standing, but not in this briefing", STANDING],
  ["Candidates", ["proposed", "candidate"]],
  ["Rejected or replaced", ["rejected", "replaced"]],
];

const isReplaceable = ({ status }) => !["rejected", "replaced"].includes(status);
const draftName = (id) => `${id} replaced`;

export async function rules({ wing, branch }, signal) {
  const sizes = await get("wings");
  if (!Object.keys(sizes).length) {
    const advice = "Rules are found in what you ask for again and again. `palacelog rules add` declares one.";
    return [heading("Rules"), empty("There are no rules yet", advice)];
  }
  wing ||= (await get("drawers", { limit: 1 }))[0]?.wing;
  const wings = choice(wingOptions(sizes), wing, {
    onchange: () => (location.hash = href("rules", { wing: wings.value })),
  });
  const onchange = ({ target }) => (location.hash = href("rules", { wing, branch: target.value.trim() }));
  const on = h("input", { type: "text", size: 16, value: branch, placeholder: "the latest session's", onchange });
  const [context, all] = await Promise.all([
    get("context", { wing, branch }, signal),
    get("rules", { wing, all: true }, signal),
  ]);
  const lines = linesOf(context, all);
  const cited = lines.filter(({ id, rule }) => id && !rule);
  await Promise.all(cited.map(async (line) => (line.drawer = await get(`drawers/${line.id}`, {}, signal))));
  const others = OTHERS.map(async ([title, statuses]) => {
    const own = all.filter((rule) => statuses.includes(rule.status) && !lines.some((line) => line.rule === rule));
    const options = { total: () => number(own.length), memory: kept(title) };
    const list = await paged(h("ul.lines.card"), PAGE, slices(own), (rule) => ruleLine(rule.text, rule, wing), options);
    return list && [h("h2", `${title} (${number(own.length)})`), list];
  });
  return [
    heading("Rules", field("Project", wings), field("Branch", on)),
    await unknownWing(wing, signal),
    strays(wing, [...all.filter(isReplaceable), ...cited.map(({ drawer }) => drawer)]),
    briefing(context, lines, wing),
    declaring(wing),
    await Promise.all(others),
  ];
}

// A line that cites something ends with its id. One drawer may be the evidence of several rules.
function linesOf({ text, ids }, all) {
  return text.split("\n").map((line) => {
    const [, said, id] = line.match(/^- (.*) \[([0-9a-f]+)\]$/) ?? [];
    if (!ids.includes(id)) return { text: line };
    const citing = all.filter((rule) => rule.short_id === id && STANDING.includes(rule.status));
    const words = (rule) => rule.text.split(/\s+/).join(" ");
    return { text: said, id, rule: citing.find((rule) => said.includes(words(rule)) || rule.kind === "note") };
  });
}

function briefing({ text, tokens }, lines, wing) {
  const title = h("h2", "What the next session is told");
  if (!text) return [title, empty("Nothing yet", "This project has no rules, and no work to tell of.")];
  const line = ({ text, rule, drawer }) => {
    if (rule) return ruleLine(text, rule, wing);
    if (drawer) return drawerLine(text, drawer, wing);
    return text.endsWith(":") ? h("li.title", h("h3", text)) : h("li.muted.title", text);
  };
  const body = h("div.card.briefing");
  const swap = verbatimSwitch(body, h("ul.lines", lines.map(line)), () => verbatim(text));
  return [h("div.heading", title, h("div.tools", h("span.muted", counted(tokens, "token")), swap)), body];
}

function ruleLine(text, rule, wing) {
  const { id, status, evidence, replaced_by } = rule;
  const said = (one) =>
    h(
      "li",
      h("span.muted", one.session ? sessionLink(one, day(one.time)) : day(one.time)),
      link(`drawer/${one.id}`, {}, one.quote),
    );
  const latestFirst = evidence.toSorted((a, b) => Date.parse(b.time) - Date.parse(a.time));
  const judge = (verdict, done) => () => change(`rules/${id}/${verdict}`, {}, done);
  const [replace, editor] = replacing(id, wing, "rules", { replaces: id });
  const isOver = status === "replaced";
  return h(
    "li",
    { "data-rule": id },
    h("p", withCommands(text)),
    h(
      "div.actions",
      !isOver && !["declared", "confirmed"].includes(status) && button("Confirm", judge("confirm", "Confirmed."), "quiet"),
      isReplaceable(rule) && [button("Reject", judge("reject", "Rejected. No session is told it."), "quiet.danger"), replace],
    ),
    h(
      "details",
      h(
        "summary",
        h("span.badge", { "data-status": status }, status),
        rule.wing === null && " in every project",
        ` ${counted(evidence.length, "quote")}`,
        replaced_by && [" · ", link(`drawer/${replaced_by}`, {}, `superseded by ${replaced_by.slice(0, 8)}`)],
      ),
      h("ol.timeline", latestFirst.map(said)),
    ),
    isReplaceable(rule) && editor,
  );
}

// Work, an open step, a pin or a fact. It is no rule, so there is nothing to confirm.
function drawerLine(text, drawer, wing) {
  const [replace, editor] = replacing(drawer.id, wing, `drawers/${drawer.id}/supersede`);
  return h(
    "li",
    h("p", withCommands(text)),
    drawer.kind !== "fact" && h("div.actions", replace),
    h("details", h("summary", `from this ${drawer.kind}`), card(drawer)),
    editor,
  );
}

// The Replace button and its editor, which is open for as long as there is a draft.
// It begins empty: a draft that held the line's words would outlast their purge.
function replacing(id, wing, route, values = {}) {
  const [name, editor] = [draftName(id), h("div.editor")];
  function show() {
    const text = draftField(name);
    const cancel = () => {
      dropDraft(name);
      fill(editor);
    };
    const save = () => change(route, { ...values, text: text.value }, "Replaced.", () => dropDraft(name));
    fill(editor, text, h("div.actions", button("Cancel", cancel), button("Save", save, "primary")));
    return text;
  }
  function begin() {
    keepDraft(name, draftOf(name) ?? { text: "", wing });
    show().focus();
  }
  if (draftOf(name)) show();
  return [button("Replace", begin, "quiet"), editor];
}

function draftField(name) {
  const label = "What holds instead";
  return drafting(name, h("textarea", { "aria-label": label, placeholder: label, rows: 2 }));
}

// Drafts for lines that have gone meanwhile. They can only be copied or discarded.
function strays(wing, replaceable) {
  const placed = new Set(replaceable.map(({ id }) => draftName(id)));
  const stray = (name) => {
    const discard = () => {
      dropDraft(name);
      element.remove();
    };
    const element = h(
      "div.editor",
      h("p.notice", { role: "alert" }, "Your draft is not saved, and the line that it was to replace is no longer told."),
      draftField(name),
      h("div.actions", button("Discard my draft", discard)),
    );
    return element;
  };
  return draftNames().filter((name) => draftOf(name).text && draftOf(name).wing === wing && !placed.has(name)).map(stray);
}

function declaring(wing) {
  const attributes = { type: "text", required: true, "aria-label": "A new rule", placeholder: "A rule of your own" };
  const name = `rule in ${wing}`;
  const text = drafting(name, h("input", attributes));
  const where = choice([[wing, `in ${wing}`], ["", "in every project"]], wing, { "aria-label": "Where it holds" });
  const onsubmit = (event) => {
    event.preventDefault();
    reporting(() => change("rules", { text: text.value, wing: where.value || null }, "Added.", () => dropDraft(name)));
  };
  return h("form.declare", { onsubmit }, text, where, h("button", "Add"));
}
