// One session, from start to end.

import { get } from "../api.js";
import { h, link } from "../dom.js";
import { clipped, counted, day } from "../format.js";
import { whyLink } from "../links.js";
import { markdown } from "../markdown.js";
import { marked, patternOfWords } from "../marks.js";
import { escaped, messagesOf } from "../messages.js";
import { button, heading, toast, withCommands } from "../parts.js";
import { replacement, verbatim, verbatimSwitch } from "../text.js";
import { clock } from "./sessions.js";

const PAGE = 500;
const FOLDED = 1200; // In characters: longer words that are not the speaker's own start folded.
const REMARK = 400; // What an assistant says on the way to its reply is shorter, and is shown quietly.
const FEW_REMARKS = 3; // A longer run of them starts folded, or it would push the reply off the screen.
const HAS_MARKDOWN = /^#{1,6} |^\s*\||`|\*\*/m; // What was pasted without any is mostly a log.
const ORIGINS = {
  pasted: "pasted",
  approved: "approved a plan",
  answer: "answered",
  queued: "meanwhile",
  question: "asked",
  recap: "recap",
  compaction: "summary of the above",
};
const BORROWED = ["pasted", "approved", "recap", "compaction"];

export async function session({ id, at, marked: words }, signal) {
  const found = await get(`sessions/${id}`, { limit: PAGE }, signal);
  for (let offset = found.next_offset; offset !== null; ) {
    const page = await get(`sessions/${id}`, { limit: PAGE, offset }, signal);
    found.drawers.push(...page.drawers);
    Object.assign(found.gaps, page.gaps);
    offset = page.next_offset;
  }
  const isWanted = (drawer) => Boolean(at) && drawer.id.startsWith(at);
  const entries = withCommits(passagesOf(found), [...found.commits, ...unmined(found)]);
  // A quote is in no transcript, but the drawer that it cites is.
  if (at && !entries.some(({ drawers }) => drawers.some(isWanted))) {
    at = (await get(`drawers/${at}`, {}, signal).catch(() => ({}))).cites ?? at;
  }
  const pattern = patternOfWords(words);
  let [lastDay, start] = [day(found.started), null];
  const elements = entries.map((entry) => {
    const [first] = entry.drawers;
    const isHere = entry.drawers.some(isWanted);
    const isCommit = first.kind === "commit";
    entry.element = isCommit ? commit(first) : first.work ? work(first, isHere) : passage(entry, isHere);
    if (isHere) {
      marked(entry.element, pattern).ariaCurrent = "location";
      start ??= startOf(entry, isWanted);
    }
    const today = day(entry.time);
    return [!isCommit && today !== lastDay && h("h2.day", (lastDay = today)), entry.element];
  });
  const transcript = h("section.transcript", elements);
  const isFromStart = (mark) => start.compareDocumentPosition(mark) & Node.DOCUMENT_POSITION_FOLLOWING;
  const target = [...transcript.querySelectorAll("mark")].find(isFromStart) ?? start;
  requestAnimationFrame(() => scrollY || target?.scrollIntoView()); // Back has its own place.
  return [
    h("p.crumbs", link("sessions", {}, "Sessions"), " / ", link("sessions", { wing: found.wing }, found.wing)),
    heading(withCommands(clipped(found.title ?? `Session ${found.session}`, 160))),
    at && !start && h("p.notice", "Drawer ", link(`drawer/${at}`, {}, at), " is no longer in this session."),
    h("div.columns.reading", h("aside", facts(found), outline(entries)), transcript),
  ];
}

// What one speaker said in a row is a passage, and so is each observation.
function passagesOf({ drawers, gaps }) {
  const messages = [];
  for (const message of messagesOf(drawers, gaps)) {
    // A plan or an answer has a drawer of its own, which follows replies that were written after it.
    const isLater = (other) => other?.role === "assistant" && Date.parse(other.time) > Date.parse(message.time);
    let place = messages.length;
    while (message.origin && isLater(messages[place - 1])) place -= 1;
    messages.splice(place, 0, message);
  }
  const passages = [];
  for (const message of messages) {
    const { name, role, origin, time = message.drawer.time } = message;
    const last = passages.at(-1);
    const goesOn = role === "assistant" && last?.name === name && last.origin === origin;
    if (goesOn) last.messages.push(message);
    else passages.push({ name, role, origin, time, messages: [message] });
  }
  const asker = passages.some(({ role }) => role === "user") ? "user" : "agent"; // Of a subagent's session.
  return passages.map((one) => {
    const parts = one.messages.flatMap((message) => message.parts);
    return { ...one, isAsking: one.role === asker, parts, drawers: [...new Set(parts.map((part) => part.drawer))] };
  });
}

// Commits of which only their turn knows: the repository is not mined, or has them no more.
function unmined({ drawers, commits }) {
  const mined = new Set(commits.map(({ title }) => title));
  return drawers.flatMap(({ id, work, text, wing, time }) =>
    (work?.commits ?? [])
      .filter((title) => title && !mined.has(title))
      .map((title) => {
        const [, hash] = text.match(new RegExp(`^Commit ([0-9a-f]+): ${escaped(title)}`, "m")) ?? [];
        return { id: "", kind: "commit", commit: hash, label: "not mined", title, wing, time, made_by: id };
      }),
  );
}

// Each follows the turn that made it.
function withCommits(passages, commits) {
  const after = Map.groupBy(
    commits,
    ({ made_by }) => passages.findLast(({ drawers }) => drawers.some(({ id }) => id === made_by)) ?? passages.at(-1),
  );
  const entry = (one) => ({ time: one.time, drawers: [one] });
  return passages.flatMap((one) => [one, ...(after.get(one) ?? []).map(entry)]);
}

// The element at which a drawer's words begin, which may be far into a long passage.
function startOf({ element, messages = [] }, isWanted) {
  const message = messages.find(({ parts }) => parts.some(({ drawer }) => isWanted(drawer)));
  const part = message?.parts.find(({ drawer }) => isWanted(drawer));
  if (!part || part === messages[0].parts[0]) return element;
  const firstLine = message.text.slice(0, message.text.indexOf(part.text)) + part.text.split("\n")[0];
  return message.element.children[markdown(firstLine).children.length - 1] ?? element;
}

// Its first heading if that comes early, as a plan's does, and else its first words.
function opening({ text }, length) {
  const [, title] = text.slice(0, 200).match(/^#{1,6} (.+)/m) ?? [];
  return clipped((title ?? text).replace(/`|\*\*/g, "").trim(), length);
}

function passage({ name, isAsking, origin, time, messages, parts, drawers }, isOpen) {
  const prose = messages.map((message) => {
    const { text } = message;
    message.element = origin === "pasted" && !HAS_MARKDOWN.test(text) ? verbatim(text) : markdown(text);
    message.element.classList.toggle("remark", message !== messages.at(-1) && text.length < REMARK);
    return message.element;
  });
  const isLong = BORROWED.includes(origin) && messages[0].text.length > FOLDED;
  const folded = isLong && h("details", { open: isOpen }, h("summary", opening(messages[0], 120)), prose);
  const exact = () =>
    [...Map.groupBy(parts, (part) => part.drawer)].map(([drawer, own]) => [
      h("p.seam", drawerLink(drawer)),
      own.map(({ text }) => verbatim(text)),
    ]);
  const body = h("div");
  return h(
    isAsking ? "article.said.prompt" : "article.said",
    h(
      "div.about",
      h("b", name ?? drawers[0].title ?? drawers[0].kind),
      origin && h("span.muted", ORIGINS[origin] ?? origin),
      drawers[0].model_written && h("span.badge", "model-written"),
      h("time", { datetime: time }, clock(time)),
      h("span.id", verbatimSwitch(body, folded || withRemarksFolded(prose, isOpen), exact), drawerLink(drawers[0])),
    ),
    drawers.map((drawer) => replacement(drawer, parts)),
    body,
  );
}

function withRemarksFolded(elements, isOpen) {
  const runs = [];
  const isRemark = (element) => element?.matches(".remark");
  for (const element of elements) {
    if (isRemark(element) && isRemark(runs.at(-1)?.[0])) runs.at(-1).push(element);
    else runs.push([element]);
  }
  const folded = (run) => h("details.remarks", { open: isOpen }, h("summary", `${run.length} remarks while working`), run);
  return runs.map((run) => (run.length > FEW_REMARKS ? folded(run) : run));
}

function drawerLink({ short_id }) {
  return h("code", link(`drawer/${short_id}`, {}, short_id));
}

// An observation repeats its turn's request and reply, so only the work is told.
function work(drawer, isOpen) {
  const { files_changed, files_read, looked_up, commands, open_steps } = drawer.work;
  const failed = commands.filter(({ passed }) => !passed).length;
  const told = [
    files_changed.length && `changed ${counted(files_changed.length, "file")}`,
    files_read.length && `read ${counted(files_read.length, "file")}`,
    looked_up.length && `looked up ${counted(looked_up.length, "thing")}`,
    commands.length && `ran ${counted(commands.length, "command")}${failed ? ` (${failed} failed)` : ""}`,
  ].filter(Boolean);
  const file = (path) => h("code", whyLink(path, drawer.wing));
  const ran = ({ command, passed }) => [h("code", command), !passed && h("span.failed", " failed")];
  const lists = Object.entries({
    Changed: files_changed.map(file),
    Read: files_read.map(file),
    "Looked up": looked_up,
    Ran: commands.map(ran),
    "Left open": open_steps ?? [],
  }).filter(([, items]) => items.length);
  return h(
    "details.work",
    { open: isOpen },
    h("summary", h("span.badge", { "data-kind": drawer.label }, drawer.label), " ", told.join(", ") || drawer.title),
    h("div.about", h("b", drawer.title), h("span.id", drawerLink(drawer))),
    replacement(drawer),
    lists.map(([title, items]) => [h("h4", title), h("ul", items.map((item) => h("li", item)))]),
    !drawer.work.request && !drawer.work.conclusion && verbatim(drawer.text), // An import has only this.
  );
}

function commit(drawer) {
  const badge = h("span.badge", { "data-kind": "commit" }, "commit");
  return h("p.made", badge, h("span", named(drawer), drawer.label && h("span.muted", ` (${drawer.label})`)));
}

function named({ commit: hash, title, wing }) {
  return hash ? whyLink(hash.slice(0, 12), wing, h("code", hash.slice(0, 8)), ` ${title ?? ""}`) : title;
}

function facts({ session, host, started, last, branches, resume, total, title_model_written }) {
  const end = day(last) === day(started) ? clock(last) : `${day(last)}, ${clock(last)}`;
  const rows = Object.entries({
    When: `${day(started)}, ${clock(started)} to ${end}`,
    Host: host,
    [branches.length > 1 ? "Branches" : "Branch"]: branches.join(", "),
    Size: counted(total, "drawer"),
    Title: title_model_written && "model-written",
    Id: !resume && session,
  }).filter(([, value]) => value);
  const copy = async () => {
    await navigator.clipboard.writeText(resume);
    toast("Copied. Run it in a shell to resume the session.");
  };
  return [
    h("dl", rows.map(([name, value]) => [h("dt", name), h("dd", value)])),
    resume && h("div.resume", h("h2", "Resume"), button("Copy", copy, "quiet"), h("code", resume)),
  ];
}

function outline(entries) {
  const list = (title, chosen, line) =>
    chosen.length > 0 &&
    h(
      "details",
      { open: matchMedia("(min-width: 68.01rem)").matches },
      h("summary", counted(chosen.length, title)),
      h("ol.timeline", chosen.map((entry) => h("li", line(entry)))),
    );
  const asked = ({ messages, element }) =>
    button(opening(messages[0], 80), () => element.scrollIntoView(), "jump");
  // A prompt that is in part pasted is several passages.
  const isPrompt = ({ isAsking, origin, time }, index) =>
    isAsking && origin !== "answer" && !(entries[index - 1]?.isAsking && entries[index - 1].time === time);
  return [
    list("commit", entries.filter(({ drawers }) => drawers[0].kind === "commit"), ({ drawers }) => named(drawers[0])),
    list("prompt", entries.filter(isPrompt), asked),
  ];
}
