// Markdown as elements. markdown-it only parses: its tokens become elements here, so that no text is
// ever read as HTML and the content security policy can go on forbidding that.

import { h } from "./dom.js";
import MarkdownIt from "./vendor/markdown-it.esm.min.mjs";

// A link's definition would swallow a log's "[ERROR]: failed".
const parser = MarkdownIt({ html: false, linkify: true }).disable("reference");
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // README.md is no site.

const LINKED = ["http:", "https:", "mailto:"];
const UNBROKEN = 24; // Shorter code stays on one line, and a flag with its dashes.
const TOP_HEADING = 4; // Below the page's own.

// In a chat a line's end is meant. In a document it only wraps.
export function markdown(text, { wraps = false } = {}) {
  return h("div.prose", elements(parser.parse(text, {}), wraps));
}

// The first line and the line after the last, of each code block and table.
export function blocks(text) {
  const found = parser.parse(text, {}).filter(({ type }) => type === "fence" || type === "table_open");
  return found.map(({ map }) => map);
}

function elements(tokens, wraps) {
  const open = [new DocumentFragment()];
  for (const token of tokens.filter(({ hidden }) => !hidden)) {
    if (token.markup === "__") open.at(-1).append("__"); // Among programmers that is __init__, not bold.
    else if (token.nesting < 0) open.pop();
    else {
      const node = token.nesting > 0 ? container(token) : leaf(token, wraps);
      open.at(-1).append(node);
      if (token.nesting > 0) open.push(node);
    }
  }
  return open[0];
}

function container(token) {
  switch (token.type) {
    case "link_open":
      return outward(token.attrGet("href"));
    case "heading_open":
      return h(`h${Math.min(6, TOP_HEADING + Math.max(0, token.tag[1] - 2))}`, { dir: "auto" });
    case "ordered_list_open":
      return h("ol", { start: token.attrGet("start") });
    case "paragraph_open":
      return h("p", { dir: "auto" });
    case "th_open":
    case "td_open":
      return h(token.tag, { style: { textAlign: token.attrGet("style")?.split(":")[1] ?? "" } });
    default:
      return h(token.tag);
  }
}

function leaf(token, wraps) {
  switch (token.type) {
    case "inline":
      return elements(token.children, wraps);
    case "fence":
    case "code_block":
      return h("pre", h("code", token.content.replace(/\n$/, "")));
    case "code_inline":
      return h(token.content.length < UNBROKEN ? "code.unbroken" : "code", token.content);
    case "softbreak":
      return wraps ? " " : "\n";
    case "hardbreak":
      return "\n";
    case "hr":
      return h("hr");
    case "image": // Fetching it would tell its server that this memory is being read.
      return outward(token.attrGet("src"), `[image${token.content && `: ${token.content}`}]`);
    default:
      return token.content;
  }
}

// Anything but an address elsewhere on the web, such as a file's path, is only named.
function outward(address, ...content) {
  const url = URL.canParse(address) && new URL(address);
  const title = parser.normalizeLinkText(address);
  if (!url || !LINKED.includes(url.protocol) || url.origin === location.origin) {
    return h("span.address", { title }, content);
  }
  return h("a", { href: url.href, title, target: "_blank", rel: "noopener noreferrer" }, content);
}
