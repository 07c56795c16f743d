// A drawer's text made legible: an excerpt for a card, or all of it for its own page.

import { get } from "./api.js";
import { fill, h, link } from "./dom.js";
import { whyLink } from "./links.js";
import { blocks, markdown } from "./markdown.js";
import { marked, patternOf, shortened } from "./marks.js";
import { messagesOf, partsOf } from "./messages.js";
import { button } from "./parts.js";

const DOCUMENT = /\.(md|markdown|mdx|mdc|qmd|rmd)$/i;
const REACH = 25; // In drawers on each side: the longest code block that is put together for one of them.

const isCode = ({ kind, source }) => kind === "file" && !DOCUMENT.test(source);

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

export function excerpt(drawer) {
  const { text, title, kind } = drawer;
  const hasTitle = title && kind !== "file" && `${text}\n`.startsWith(`${title}\n`);
  let body = hasTitle ? text.slice(title.length + 1) : text;
  // What a turn read and ran would push its conclusion off the card, unless a search matched it.
  if (drawer.work?.conclusion && !drawer.matches) {
    body = body.replace(/^.*?(?=^Conclusion: )/ms, (done) => done.replace(/^(Read|Looked up|Ran): .*\n/gm, ""));
  }
  const rest = { ...drawer, text: body };
  const parts = partsOf(rest).map((part, index) => (index ? part : { ...part, text: reopened(part.text) }));
  return shortened(marked(legible(drawer, parts), patternOf(drawer)));
}

export async function wholeText(drawer) {
  const replaced = drawer.superseded_statements.length > 0 && replacement(drawer);
  if (isCode(drawer)) return [replaced, verbatim(drawer.text)];
  const parts = partsOf(drawer);
  const completed = await withWholeBlocks(drawer, parts);
  const isLonger = completed.some(({ text }, index) => text !== parts[index].text);
  const note = isLonger && h("p.muted", "A code block or table is completed from the drawers around this one.");
  const body = h("div");
  const swap = verbatimSwitch(body, [legible(drawer, completed), note], () => verbatim(drawer.text));
  return [replaced, body, h("div.actions.under", swap)];
}

function legible(drawer, parts) {
  const { kind, work, wing } = drawer;
  const [{ text }] = parts;
  if (isCode(drawer)) return verbatim(text);
  if (kind === "commit") return commitText(text, wing);
  if (work) {
    const [done, ...concluded] = text.split(/^Conclusion: /m);
    const paths = withPaths(done.trim(), [...work.files_changed, ...work.files_read], wing);
    return h("div.legible", h("p.text.muted", paths), markdown(concluded.join("Conclusion: ")));
  }
  const said = ({ name, origin, text }) => {
    const prose = markdown(text, { wraps: kind === "file" });
    const label = name && h("b.speaker", origin ? `${name} (${origin}): ` : `${name}: `);
    if (label) (prose.firstChild?.matches("p") ? prose.firstChild : prose).prepend(label);
    return prose;
  };
  return h("div.legible", parts.map(said));
}

// The message, and the footer that has its hash, its author and its files.
export function commitText(text, wing) {
  const [, message, footer] = text.match(/^(.*\n|)(Commit [0-9a-f]{12} by .*)$/s) ?? [, text, ""];
  const files = footer.match(/^Files: (.*?)(?: and [\d,]+ more)?$/m)?.[1] ?? "";
  const trailersApart = message.replace(/\n(?=[A-Z][a-z]+(?:-[A-Za-z]+)+: )/g, "  \n");
  const linked = h("p.text.muted.footer", withPaths(footer, files.split(/, | -> /), wing));
  return h("div.legible", markdown(trailersApart, { wraps: true }), linked);
}

function withPaths(text, paths, wing) {
  const known = new Set(paths.filter(Boolean));
  const items = text.split(/(, | -> |: |\n| and [\d,]+ more)/);
  return items.map((item) => (known.has(item) ? whyLink(item, wing) : item));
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
  if (!live || !(kind === "file" || parts[0].name)) return parts;
  const { drawers } = await get(`drawers/${id}/timeline`, { depth: REACH, session });
  const wholes = kind === "file" ? [fileOf(drawers)] : messagesOf(drawers);
  const own = wholes.flatMap((whole) => {
    const index = whole.parts.findIndex((part) => part.drawer.id === id);
    return index < 0 ? [] : [widened(whole, index)];
  });
  return parts.map((part, index) => ({ ...part, text: own[index] ?? part.text }));
}

function fileOf(drawers) {
  const gap = (one, index) => (index ? "\n".repeat(one.line - drawers[index - 1].end_line > 1 ? 2 : 1) : "");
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
