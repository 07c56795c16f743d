// Marking a search's words in rendered text, and cutting that down to where they are.

import { h } from "./dom.js";
import { escaped } from "./messages.js";

const SHOWN = 420;
const LEAD = 80;
const LINE = 30; // A short line takes the room of this many letters.
const INLINE = ":not(pre) > code, :not(:not(pre) > code) > :is(mark, a)"; // The dots of a cut stay outside.
const LETTER = String.raw`[\p{L}\p{N}]`;

// Rendering moves the words, so they are found again: as whole words, unless they were parts of one.
export function patternOf({ text, matches = [] }) {
  const letters = Array.from(text); // Matches count code points.
  const edge = (at, guard) => (new RegExp(LETTER, "u").test(letters[at] ?? "") ? "" : guard);
  const word = ([from, to]) =>
    edge(from - 1, `(?<!${LETTER})`) + escaped(letters.slice(from, to).join("")) + edge(to, `(?!${LETTER})`);
  const longestFirst = matches.toSorted(([a, b], [c, d]) => d - c - (b - a));
  return matches.length ? new RegExp([...new Set(longestFirst.map(word))].join("|"), "gu") : null;
}

export function patternOfWords(words = "") {
  const matches = [...words.matchAll(/\S+/g)].map(({ index, 0: word }) => {
    const from = Array.from(words.slice(0, index)).length;
    return [from, from + Array.from(word).length];
  });
  return patternOf({ text: words, matches });
}

export function marked(element, pattern) {
  if (!pattern) return element;
  for (const node of textsIn(element)) {
    for (const { index, 0: word } of [...node.data.matchAll(pattern)].reverse()) {
      const found = node.splitText(index);
      found.splitText(word.length);
      found.replaceWith(h("mark", word));
    }
  }
  for (const link of element.querySelectorAll("[title]:not(:has(mark))")) {
    if (link.title.search(pattern) >= 0) link.replaceChildren(h("mark", [...link.childNodes]));
  }
  return element;
}

// Keeps the stretch that has most marks. A table keeps its head and whole rows, and a list its numbers.
export function shortened(element, size = SHOWN) {
  const places = [];
  let length = 0;
  for (const node of textsIn(element)) {
    for (const { index, 0: word } of node.data.matchAll(/\S{1,80}|\n/gu)) {
      if (word !== "\n") places.push({ node, index, at: length });
      length += word === "\n" ? LINE : word.length + 1;
    }
    if (!node.nextSibling && node.parentElement.matches("p, li, h4, h5, h6")) length += LINE;
  }
  const marks = places.filter(({ node }) => node.parentElement.closest("mark")).map(({ at }) => at);
  const crowd = (from) => marks.filter((at) => at >= from && at < from + size - LEAD).length;
  const best = marks.reduce((a, b) => (crowd(b) > crowd(a) ? b : a), 0);
  const from = best > 1.5 * LEAD ? best - LEAD : 0; // A cut of a word or two is not worth its dots.
  const first = places.find(({ at }) => at >= from);
  const after = withoutStump(places, first, places.find(({ at }) => at > first.at + size));
  for (const list of element.querySelectorAll("ol")) {
    [...list.children].forEach((item, index) => (item.value = list.start + index));
  }
  if (after) cut(element, after, false);
  if (first !== places[0]) cut(element, first, true);
  return element;
}

// Moves a cut back, so that it leaves no heading without its text, and no paragraph of a word or two.
function withoutStump(places, first, after) {
  const blockOf = ({ node }) => node.parentElement.closest("p, li, tr, pre, h4, h5, h6");
  const last = after && places[places.indexOf(after) - 1];
  const block = last && blockOf(last);
  if (!block || block === blockOf(first) || block.querySelector("mark")) return after;
  const start = places.find((place) => blockOf(place) === block);
  const isOpen = blockOf(after) === block || block.textContent.endsWith(":");
  const isStump = block.matches("h4, h5, h6") || (isOpen && last.at - start.at < LINE);
  return isStump && start.at > first.at ? withoutStump(places, first, start) : after;
}

// Removes all before a place, or all from it on.
function cut(element, { node, index }, isStart) {
  const row = node.parentElement.closest("tr");
  const head = row?.closest("table").tHead;
  const range = new Range();
  range.selectNodeContents(element);
  if (row && isStart) range.setEndBefore(row);
  else if (row) range.setStartAfter(row);
  else if (isStart) range.setEnd(node, index);
  else range.setStart(node, index);
  const isLost = Boolean(range.toString().trim());
  range.deleteContents();
  if (row && isStart) row.closest("table").prepend(head);
  if (isStart && !row) (node.parentElement.closest(INLINE) ?? node).before("… ");
  for (let left = node.parentElement; !isStart && left !== element && !left.textContent.trim(); ) {
    const parent = left.parentElement;
    left.remove();
    left = parent;
  }
  if (isStart || !isLost) return;
  if (row) return element.append(h("p.muted", "…"));
  const texts = textsIn(element);
  const last = texts.findLast(({ data }) => data.trim());
  for (const blank of texts.slice(texts.indexOf(last) + 1)) blank.remove();
  last.data = last.data.trimEnd();
  (last.parentElement.closest(INLINE) ?? last).after("\u00a0…");
}

function textsIn(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes;
}
