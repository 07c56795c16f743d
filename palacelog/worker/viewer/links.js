// Links to the session and to the story behind a drawer.

import { h, href, link } from "./dom.js";

// For a drawer it opens at that drawer. For a session's summary it opens at the start.
export function sessionHref({ session, id, short_id = id, work, text, matches = [] }) {
  const letters = matches.length ? Array.from(text) : [];
  const marked = [...new Set(matches.map(([from, to]) => letters.slice(from, to).join("")))].join(" ");
  // A route cannot take an id that reads as a path, and a drawer's id stands for its session.
  const name = /\/|^\.+$/.test(session) ? (short_id ?? work[0]?.id) : session;
  return href(`session/${encodeURIComponent(name ?? session)}`, { at: short_id, marked });
}

export function sessionLink(one, ...content) {
  return h("a", { href: sessionHref(one) }, ...content);
}

export function whyLink(target, wing, ...content) {
  return link("why", { target, wing }, ...(content.length ? content : [target]));
}

export function origins(drawer) {
  const { session, commit, kind, source, wing } = drawer;
  const target = commit?.slice(0, 12) ?? (kind === "file" && source);
  return [session && sessionLink(drawer, "session"), target && whyLink(target, wing, "why")];
}
