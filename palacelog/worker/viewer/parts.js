// Pieces that several views are made of.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { ago, moment, number } from "./format.js";
import { kept } from "./visit.js";

const LARGEST_PAGE = 500;

// Has the view drawn again.
export const changed = () => dispatchEvent(new Event("changed"));

export function heading(title, ...tools) {
  return h("div.heading", h("h1", title), h("div.tools", tools));
}

export function withCommands(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
}

export function empty(title, advice = "", ...actions) {
  return h("div.empty", h("h2", title), h("p", withCommands(advice)), h("div.actions", actions));
}

export function when(time) {
  return h("time.ago", { datetime: time, title: moment(time) }, ago(time));
}

export function field(label, control) {
  return h("label.field", h("span", label), control);
}

// A value that is not among the options is added, so that the control never shows another one.
export function choice(options, chosen, attributes = {}) {
  if (chosen && !options.some(([value]) => value === chosen)) options = [...options, [chosen, chosen]];
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, options.map(option));
}

export function wingOptions(wings) {
  return Object.entries(wings).map(([name, size]) => [name, `${name} (${number(size)})`]);
}

export function button(label, action, classes = "") {
  const onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await reporting(action);
    element.ariaBusy = null;
  };
  const element = h(`button.${classes}`, { type: "button", onclick }, label);
  return element;
}

export async function reporting(action) {
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") toast(h("span", withCommands(error.message))).classList.add("bad");
  }
}

export function toast(...content) {
  const element = h("div.toast", content);
  fill(document.getElementById("toasts"), element);
  setTimeout(() => element.remove(), 12000);
  return element;
}

export function confirmed(title, content, verb) {
  const answer = (value) => () => dialog.close(value);
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h("h2", title),
    content,
    h("div.actions", button("Cancel", answer("")), verb && button(verb, answer("yes"), "primary")),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

// A list that `fetchAfter(itemsSoFar, limit)` fills, a page at a time. It is as long again after
// Back. `total` gives the count to show, and `memory` tells apart the lists of one view.
export async function paged(list, size, fetchAfter, render, { total, memory = kept("list") } = {}) {
  const items = [];
  const count = h("span.muted");
  const more = button("Show more", () => extend(size));
  const foot = h("div.more", more, count);
  async function extend(wanted) {
    const page = await fetchAfter(items, wanted + 1); // The last one only tells that there are more.
    const known = new Set(items.map((item) => item.id).filter(Boolean));
    // What arrived meanwhile has pushed some that are shown into this page.
    list.append(...page.slice(0, wanted).filter((item) => !known.has(item.id)).map((item) => render(item)));
    items.push(...page.slice(0, wanted));
    memory.length = items.length;
    foot.hidden = page.length <= wanted;
    count.textContent = `${number(list.children.length)} ${total ? `of ${total()}` : "so far"}`;
  }
  const length = Math.max(size, memory.length ?? 0);
  do await extend(Math.min(LARGEST_PAGE, length - items.length));
  while (!foot.hidden && items.length < length);
  return items.length ? [list, foot] : null;
}

// For `paged`, of items that are all at hand.
export const slices = (all) => (shown, limit) => all.slice(shown.length, shown.length + limit);

// The first few as a list, which says how many it leaves out.
export function firstOf(lines, most, total = lines.length) {
  const rest = total > most && h("li.muted.rest", `and ${number(total - most)} more`);
  return h("ul", lines.slice(0, most).map((line) => h("li", line)), rest);
}

// Resolves to a notice if the palace has no such wing.
export async function unknownWing(wing, signal) {
  try {
    if (wing) await get("rooms", { wing }, signal);
  } catch (error) {
    if (![400, 404].includes(error.status)) throw error;
    return h("p.notice", withCommands(error.message));
  }
}
