// Runs that no person asked for. A heartbeat alone would add dozens of memories a day.
const UNASKED = ["heartbeat", "cron", "memory"];

// The gateway may register a plugin more than once, so these outlive `register`.
const sessions = new Map();
// Tool calls are not always told their session's id or its folder, only its key.
const running = new Map();

const keyOf = (ctx) => ctx.sessionKey ?? ctx.sessionId;

function lastReply(messages = []) {
  const turn = messages.slice(messages.findLastIndex((one) => one?.role === "user") + 1);
  const replies = turn.filter((one) => one?.role === "assistant");
  return replies.map((one) => textOf(one.content)).findLast((text) => text.trim());
}

export default {
  id: "palacelog",
  name: "palacelog",
  register(api) {
    const report = reporter((message) => api.logger.warn(message));
    const on = (name, seconds, handler) =>
      api.on(name, guarded(report, handler), { timeoutMs: (seconds + 1) * 1000 });

    on("before_prompt_build", SECONDS.start + SECONDS.prompt, async ({ prompt, messages }, ctx) => {
      const id = ctx.sessionId ?? ctx.sessionKey;
      if (!id || UNASKED.includes(ctx.trigger) || keyOf(ctx).includes(":subagent:")) {
        running.delete(keyOf(ctx));
        return undefined;
      }
      const continues = Boolean(messages?.length);
      const session = sessions.get(id) ?? Object.assign(new Session(id, ctx.workspaceDir, report), { continues });
      remember(running, keyOf(ctx), remember(sessions, id, session));
      const context = await session.context();
      const matches = await session.send("prompt", { text: prompt });
      return { ...(context && { appendSystemContext: context }), ...(matches && { prependContext: matches }) };
    });

    on("after_tool_call", SECONDS.tool, async ({ toolName, toolCallId, params, result, error }, ctx) => {
      await running.get(keyOf(ctx))?.send("tool", {
        name: toolName,
        id: toolCallId ?? ctx.toolCallId,
        input: params,
        output: textOf(result?.content ?? result) || error,
        failed: Boolean(error || result?.isError || result?.details?.exitCode),
      });
    });

    on("agent_end", SECONDS.reply, async ({ messages }, ctx) => {
      await running.get(keyOf(ctx))?.send("reply", { text: lastReply(messages) });
    });

    on("after_compaction", 0, (_, ctx) => {
      (sessions.get(ctx.sessionId) ?? running.get(keyOf(ctx)))?.compacted();
    });

    on("session_end", SECONDS.end, async ({ sessionId }) => {
      const session = sessions.get(sessionId);
      sessions.delete(sessionId);
      await session?.send("end");
    });
  },
};
