// Pieces that several views are made of.

import { fill, h } from "./dom.js";
import { ago, moment, number } from "./format.js";

export function heading(title, ...tools) {
  return h("div.heading", h("h1", title), h("div.tools", tools));
}

export function withCommands(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}

export function empty(title, advice = "") {
  return h("div.empty", h("h2", title), h("p", withCommands(advice)));
}

export function when(time) {
  return h("time", { datetime: time, title: moment(time) }, ago(time));
}

export function field(label, control) {
  return h("label.field", h("span", label), control);
}

export function choice(options, chosen, attributes = {}) {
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
    if (error.name !== "AbortError") toast(error.message).classList.add("bad");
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

// A list that `fetchAfter(itemsSoFar)` fills, a page at a time.
export async function paged(list, size, fetchAfter, render) {
  const items = [];
  const more = button("Show more", async () => {
    const page = await fetchAfter(items);
    items.push(...page);
    list.append(...page.map(render));
    more.hidden = page.length < size;
  });
  items.push(...(await fetchAfter(items)));
  fill(list, items.map(render));
  more.hidden = items.length < size;
  return items.length ? [list, more] : null;
}
