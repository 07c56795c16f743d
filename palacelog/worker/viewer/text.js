// A drawer's text made legible: an excerpt for a card, or all of it for its own page.

import { get } from "./api.js";
import { fill, h, link } from "./dom.js";
import { blocks, markdown } from "./markdown.js";
import { marked, patternOf, shortened } from "./marks.js";
import { messagesOf, partsOf } from "./messages.js";
import { button, withCommands } from "./parts.js";
import { commitExcerpt, commitText, workText } from "./work.js";

const DOCUMENT = /\.(md|markdown|mdx|mdc|qmd|rmd)$/i;
const REACH = 25; // In drawers on each side: the longest code block that is put together for one of them.
const WIDEST_GAP = 5; // In line ends. More lie between two drawers only where a third is hidden.

const isCode = ({ kind, source }) => kind === "file" && !DOCUMENT.test(source);
// A hit on an exchange has the `work` of its turn too.
const isWork = ({ kind, work }) => kind === "observation" && work;

export function verbatim(text) {
  return h("p.text.source", { dir: "auto" }, text);
}

// Gives `body` one of the two contents, and returns the button that swaps them.
export function verbatimSwitch(body, legible, exact) {
  const swap = () => {
    const isExact = element.ariaPressed !== "true";
    element.ariaPressed = String(isExact);
    fill(body, isExact ? exact() : legible);
  };
  const element = button("Verbatim", swap, "quiet");
  element.ariaPressed = "false";
  fill(body, legible);
  return element;
}

// The pointer to what holds now. Given some `parts`, only if the replaced words are among them.
export function replacement(drawer, parts = partsOf(drawer)) {
  const { superseded_by: newer, superseded_statements: statements } = drawer;
  const isIn = (some, words) => some.some(({ name, text }) => `${name}: ${text}`.includes(words));
  const own = statements.filter((words) => isIn(parts, words) || !isIn(partsOf(drawer), words));
  if (!newer || (statements.length && !own.length)) return null;
  const pointer = link(`drawer/${newer}`, {}, `Superseded by ${newer.slice(0, 8)}`);
  const by = drawer.superseded_by_model && ", as a model proposed";
  return h("p.notice", pointer, by, own.length > 0 && `: “${own.join(" ")}”`);
}

function belowTitle({ text, title, kind }) {
  const hasTitle = title && kind !== "file" && `${text}\n`.startsWith(`${title}\n`);
  return hasTitle ? text.slice(title.length + 1) : text;
}

export function excerpt(drawer) {
  const [body, pattern] = [belowTitle(drawer), patternOf(drawer)];
  if (drawer.kind === "commit") return commitExcerpt(body, drawer.wing, pattern);
  if (isWork(drawer)) return shortened(marked(workText(drawer, body, { isBrief: true, pattern }), pattern));
  const rest = { ...drawer, text: body };
  const parts = partsOf(rest).map((part, index) => (index ? part : { ...part, text: reopened(part.text) }));
  return withSpeakers(shortened(marked(legible(drawer, parts), pattern)), pattern);
}

export async function wholeText(drawer) {
  const replaced = drawer.superseded_statements.length > 0 && replacement(drawer);
  if (isCode(drawer)) return [replaced, verbatim(drawer.text)];
  const parts = partsOf(drawer);
  const completed = await withWholeBlocks(drawer, parts);
  const isLonger = completed.some(({ text }, index) => text !== parts[index].text);
  const note = isLonger && h("p.muted", "A code block or table is completed from the drawers around this one.");
  const body = h("div");
  const swap = verbatimSwitch(body, [withSpeakers(legible(drawer, completed)), note], () => verbatim(drawer.text));
  return [replaced, body, h("div.actions.under", swap)];
}

function legible(drawer, parts) {
  const { kind, wing } = drawer;
  const [{ text }] = parts;
  if (isCode(drawer)) return verbatim(text);
  if (kind === "commit" || isWork(drawer)) {
    const body = belowTitle(drawer);
    const title = body !== drawer.text && h("h3", withCommands(drawer.title));
    return h("div", title, kind === "commit" ? commitText(body, wing) : workText(drawer, body));
  }
  const said = ({ name, origin, text }) => {
    const prose = markdown(text, { wraps: kind === "file" });
    if (name && kind === "exchange") prose.dataset.speaker = origin ? `${name} (${origin})` : name;
    return prose;
  };
  return h("div.legible", parts.map(said));
}

// Names the speaker wherever it changes. That comes after any cut, which would take the name away.
function withSpeakers(element, pattern = null) {
  let last = null;
  for (const prose of element.querySelectorAll("[data-speaker]")) {
    const { speaker } = prose.dataset;
    if (speaker === last) continue;
    const line = prose.firstElementChild?.matches("p, h4, h5, h6") ? prose.firstElementChild : prose;
    line.prepend(marked(h("b.speaker", `${(last = speaker)}: `), pattern));
  }
  return element;
}

// On one line, where the signs of Markdown are only noise.
export function inOneLine(drawer) {
  if (drawer.kind === "file") return drawer.text;
  const prose = withSpeakers(legible(drawer, partsOf(drawer)));
  for (const block of prose.querySelectorAll("p, li, pre, td, th, h3, h4, h5, h6")) block.append(" ");
  return prose.textContent.replace(/\s+/g, " ").trim();
}

// A card has no drawers around it to ask. Its text began inside a code block if its first fence looks
// like a closing one: bare, right below a line that introduces nothing, and above a gap.
function reopened(text) {
  const fence = text.match(/^[ \t]*(`{3,}|~{3,})/m);
  const closes = fence && /^[^\s:]\n[ \t]*[`~]+(\n\s*\n|\s*$)/.test(text.slice(Math.max(0, fence.index - 2)));
  return closes ? `${fence[1]}\n${text}` : text;
}

// Its parts, of which the first and last take in the rest of a code block or table that they cut.
async function withWholeBlocks(drawer, parts) {
  const { id, kind, session, live } = drawer;
  if (!live || !(kind === "file" || (kind === "exchange" && parts[0].name))) return parts;
  const { drawers, gaps } = await get(`drawers/${id}/timeline`, { depth: REACH, session });
  const wholes = kind === "file" ? [fileOf(drawers)] : messagesOf(drawers, gaps);
  const own = wholes.flatMap((whole) => {
    const index = whole.parts.findIndex((part) => part.drawer.id === id);
    return index < 0 ? [] : [widened(whole, index)];
  });
  return parts.map((part, index) => ({ ...part, text: own[index] ?? part.text }));
}

function fileOf(drawers) {
  const breaks = (one, index) => Math.max(0, Math.min(WIDEST_GAP, one.line - drawers[index - 1].end_line));
  const gap = (one, index) => (index ? "\n".repeat(breaks(one, index)) || " " : "");
  const text = drawers.map((one, index) => gap(one, index) + one.text).join("");
  return { text, parts: drawers.map((drawer) => ({ drawer, text: drawer.text })) };
}

function widened({ text, parts }, index) {
  let end = 0;
  for (const part of parts.slice(0, index + 1)) end = text.indexOf(part.text, end) + part.text.length;
  const count = (upTo) => text.slice(0, upTo).split("\n").length;
  let [first, last] = [count(end - parts[index].text.length) - 1, count(end)];
  for (const [from, to] of blocks(text)) {
    if (from < last && first < to) [first, last] = [Math.min(first, from), Math.max(last, to)];
  }
  return text.split("\n").slice(first, last).join("\n");
}
