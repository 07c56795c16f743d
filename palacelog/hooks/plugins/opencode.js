// Only its prompt tells a request for a title from the session's own.
const TITLE_REQUEST = "You are a title generator";

// OpenCode takes every export for a plugin, so there is only this one.
export const Palacelog = async ({ client, directory } = {}) => {
  const report = reporter((message) => client.tui.showToast({ body: { message, variant: "warning" } }));
  const sessions = new Map();
  const parents = new Map();
  // For each session, the text parts of each assistant message of the open turn.
  const replies = new Map();

  /** A subagent's work belongs to the session that the user is in. */
  function sessionOf(id) {
    const root = parents.get(id) ?? id;
    const known = sessions.get(root) ?? Object.assign(new Session(root, directory, report), { continues: true });
    return remember(sessions, root, known);
  }

  function created({ id, parentID, directory: cwd }) {
    if (parentID) remember(parents, id, parents.get(parentID) ?? parentID);
    else if (!sessions.has(id)) remember(sessions, id, new Session(id, cwd ?? directory, report));
  }

  function messageUpdated({ id, sessionID, role, summary, time }) {
    // A finished message can be updated again, long after its turn.
    if (role !== "assistant" || summary || time?.completed) return;
    const turn = replies.get(sessionID) ?? remember(replies, sessionID, new Map());
    if (!turn.has(id)) turn.set(id, new Map());
  }

  function partUpdated(part) {
    if (part.type === "text") replies.get(part.sessionID)?.get(part.messageID)?.set(part.id, part);
    // tool.execute.after is not called for a tool that throws.
    if (part.type !== "tool" || part.state?.status !== "error") return undefined;
    const { input, error: output } = part.state;
    return sessionOf(part.sessionID).send("tool", { name: part.tool, id: part.callID, input, output, failed: true });
  }

  function idle(id) {
    const turn = replies.get(id);
    if (!replies.delete(id)) return undefined;
    const text = [...turn.values()].map((parts) => textOf([...parts.values()])).findLast((one) => one.trim());
    return sessionOf(id).send("reply", { text, speaker: parents.has(id) ? "subagent" : null });
  }

  function deleted({ id }) {
    const session = sessions.get(id);
    for (const map of [sessions, parents, replies]) map.delete(id);
    return session?.send("end");
  }

  const events = new Map([
    ["session.created", ({ info }) => created(info)],
    ["message.updated", ({ info }) => messageUpdated(info)],
    ["message.part.updated", ({ part }) => partUpdated(part)],
    ["session.idle", ({ sessionID }) => idle(sessionID)],
    ["session.status", ({ sessionID, status }) => status?.type === "idle" && idle(sessionID)],
    ["session.compacted", ({ sessionID }) => sessions.get(sessionID)?.compacted()],
    ["session.deleted", ({ info }) => deleted(info)],
  ]);

  const hooks = {
    async "chat.message"({ sessionID }, { parts }) {
      const text = textOf(parts);
      if (parents.has(sessionID) || !text) return;
      const session = sessionOf(sessionID);
      // Before the prompt, or this session would be told of itself as the last one.
      await session.context();
      session.matches = await session.send("prompt", { text });
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (!sessionID || parents.has(sessionID) || system[0]?.startsWith(TITLE_REQUEST)) return;
      const session = sessionOf(sessionID);
      const added = [await session.context(), session.matches].filter(Boolean);
      // Each item becomes a system message, and strict back ends refuse a second one.
      if (added.length) system.push([...system.splice(-1), ...added].join("\n\n"));
    },
    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      await sessionOf(sessionID).send("tool", {
        name: tool,
        id: callID,
        input: args,
        output: result?.output ?? textOf(result?.content),
        failed: Boolean(result?.metadata?.exit || result?.isError),
      });
    },
    async event({ event }) {
      await events.get(event.type)?.(event.properties);
    },
  };
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, guarded(report, hook)]));
};
