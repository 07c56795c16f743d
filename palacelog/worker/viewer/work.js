// The text of a commit or an observation made legible: its message, its files and its commands.

import { h } from "./dom.js";
import { number } from "./format.js";
import { whyLink } from "./links.js";
import { markdown } from "./markdown.js";
import { marked, shortened } from "./marks.js";

const FEW_PATHS = 3; // More would push the words off a card.
const LINE = /^(Changed|Read|Looked up|Ran|Commit [0-9a-f, ]+|Message(?: of a failed call)?): /m;

export function commitText(text, wing) {
  const [message, footer] = commitParts(text);
  return h("div.legible", messageText(message), footerText(footer, (list) => paths(list, wing)));
}

// The message is cut by itself, so that a path which a search matched does not take its place.
export function commitExcerpt(text, wing, pattern = null) {
  const [message, footer] = commitParts(text);
  const files = footerText(footer, (list) => paths(list, wing, FEW_PATHS, pattern));
  return h("div.legible", shortened(marked(messageText(message), pattern)), marked(files, pattern));
}

// The footer has its hash, its author and its files.
function commitParts(text) {
  return text.match(/^(.*\n|)(Commit [0-9a-f]{12} by .*)$/s)?.slice(1) ?? [text, ""];
}

function messageText(message) {
  const trailersApart = message.replace(/\n(?=[A-Z][a-z]+(?:-[A-Za-z]+)+: )/g, "  \n");
  return markdown(trailersApart, { wraps: true });
}

function footerText(footer, listed) {
  const [, about, files] = footer.match(/^(.*^Files: )(.*)$/ms) ?? [, footer];
  return h("p.text.muted.footer", about, files && listed(files));
}

// A list such as "a, b -> c and 4 more" as links. Where it is cut, the paths that match come first.
function paths(list, wing, most = Infinity, pattern = null) {
  const [, named, more = "0"] = list.match(/^(.*?)(?: and ([\d,]+) more)?$/s);
  const all = named.split(", ");
  const rank = (path) => Number(!matches(path, pattern));
  const shown = all.length > most + 1 ? all.toSorted((a, b) => rank(a) - rank(b)).slice(0, most) : all;
  const rest = all.length - shown.length + Number(more.replaceAll(",", ""));
  const links = (item) => item.split(/( -> )/).map((part, index) => (index % 2 ? part : whyLink(part, wing)));
  return [shown.map((item, index) => [index > 0 && ", ", links(item)]), rest > 0 && ` and ${number(rest)} more`];
}

const matches = (text, pattern) => Boolean(pattern) && text.search(pattern) >= 0;

// A brief one tells what the turn changed, committed and concluded. What it read and ran is
// there only for a search's word that the rest lacks.
export function workText({ title, wing, work }, text, { isBrief = false, pattern = null } = {}) {
  const [done, ...concluded] = text.split(/^Conclusion: /m);
  const [opening, ...cut] = done.split(LINE);
  const lines = cut.flatMap((label, index) => (index % 2 ? [] : [[label, cut[index + 1].trim()]]));
  const messages = lines.filter(([label]) => /^(Commit|Message)/.test(label));
  const isResult = (entry) => entry[0] === "Changed" || messages.includes(entry);
  const outcome = [...concluded, ...lines.filter(isResult)];
  const wordsIn = (text) => (pattern && text.match(pattern)?.map((word) => word.toLowerCase())) ?? [];
  const told = wordsIn([title, ...outcome].join(" "));
  const files = new Set([...work.files_changed, ...work.files_read]);
  const labelled = (label, ...content) => h("p.text.muted", `${label}: `, content);
  const message = (label, said) => {
    const [, subject, body] = said.match(/^([^\n]*)(.*)$/s);
    if (!isBrief || matches(body, pattern)) return [labelled(label, h("b", subject)), messageText(body)];
    if (messages.length > 1 || subject !== title) return labelled(label, subject);
    return label.startsWith("Commit") && h("p.text.muted", label);
  };
  const line = (entry) => {
    const [label, said] = entry;
    if (messages.includes(entry)) return message(label, said);
    const addsNothing = outcome.length > 0 && wordsIn(said).every((word) => told.includes(word));
    if (isBrief && addsNothing && !isResult(entry)) return null;
    if (label === "Ran") {
      const [, command, result] = said.match(/^(.*?)( \((?:passed|failed(?:: .*)?)\))?$/s);
      return labelled(label, h("code", command), result);
    }
    const areFiles = [...files].some((path) => said.startsWith(path));
    return labelled(label, areFiles ? paths(said, wing, isBrief ? FEW_PATHS : Infinity, pattern) : said);
  };
  const conclusion = markdown(concluded.join("Conclusion: "));
  const [results, steps] = [lines.filter(isResult), lines.filter((entry) => !isResult(entry))];
  return h("div.legible", markdown(opening), results.map(line), conclusion, steps.map(line));
}
