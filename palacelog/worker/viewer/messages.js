// The messages in exchanges. A drawer holds parts of several, and a long one lies in several drawers.

const NAMES = { user: "User", assistant: "Assistant", agent: "Agent" };

// A drawer's text, cut at its speakers' names. Where it also quotes such a name, or was edited, it
// stays in one part without a name, since words must not be put into the wrong mouth.
export function partsOf(drawer) {
  const { text, messages, kind } = drawer;
  const whole = [{ text, drawer }];
  if (kind === "summary" && messages.length) {
    // A host's recap. Its card and its passage say that a model wrote it.
    const words = text.replace(/^[\w ]+ \(model-written\): /, "");
    return [{ ...messages[0], role: "host", name: "Host", text: words, drawer }];
  }
  if (kind !== "exchange" || !messages.length) return whole;
  const names = messages.map(({ speaker, role }) => speaker ?? NAMES[role] ?? role);
  const any = [...new Set(names)].map(escaped).join("|");
  const labels = [...text.matchAll(new RegExp(`(?:^|\\n\\n)(${any})(?: \\([a-z]+\\))?: `, "g"))];
  const fits = labels.length === names.length && labels.every(([, name], at) => name === names[at]);
  if (!fits || labels[0].index) return whole;
  return labels.map((label, at) => ({
    ...messages[at],
    name: names[at],
    text: text.slice(label.index + label[0].length, labels[at + 1]?.index),
    drawer,
  }));
}

// Whole messages, each with the `parts` that it was put together from. `gaps` has the white
// space at which they were cut.
export function messagesOf(drawers, gaps) {
  const messages = [];
  const unfinished = new Map(); // Another drawer, such as a plan's, may come before a message's rest.
  // Typed and pasted words alternate within one message, and neither goes on across the other.
  const key = ({ id, name, time, origin }) => JSON.stringify([id, name, time, origin === "pasted" ? null : origin]);
  for (const drawer of drawers) {
    let message;
    for (const part of partsOf(drawer)) {
      message = !message && part.name && unfinished.get(key(part));
      if (message && message.origin === part.origin) {
        unfinished.delete(key(part));
        message.text += (gaps[drawer.id] ?? "\n\n") + part.text;
        message.parts.push(part);
      } else messages.push((message = { ...part, parts: [part] }));
    }
    unfinished.set(key(message), message);
  }
  return messages;
}

export function escaped(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
