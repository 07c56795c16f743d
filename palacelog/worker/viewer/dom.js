// Building elements. A string always becomes a text node, and never markup.

import { query } from "./api.js";

// The tag may carry classes, as in "p.muted".
export function h(tag, ...content) {
  const [name, ...classes] = tag.split(".");
  return filled(document.createElement(name), classes, content);
}

export function svg(tag, ...content) {
  const [name, ...classes] = tag.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), classes, content);
}

function filled(element, classes, content) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function href(view, values = {}) {
  return `#/${view}${query(values)}`;
}

export function link(view, values, ...children) {
  return h("a", { href: href(view, values) }, ...children);
}

// Changes the address without drawing the view again.
export function remember(view, values) {
  history.replaceState(history.state, "", href(view, values));
  dispatchEvent(new Event("remembered"));
}
