"""Claude Code's hooks."""

from palacelog.hooks._signal import Json, Signal, all_text, record_at, text_at
from palacelog.ledger._chat_drafts import ToolDraft

_NOT_TYPED = ("<task-notification>", "<teammate-message", "<system-reminder>")


def signal(event: str, data: Json) -> Signal | None:
    where = (text_at(data, "session_id"), text_at(data, "cwd"), text_at(data, "transcript_path"))
    match event:
        case "SessionStart":
            return Signal("start", *where, continues=data.get("source") in ("compact", "resume"))
        case "UserPromptSubmit":
            prompt = text_at(data, "prompt")
            is_typed = data.get("source") in (None, "user", "sdk")
            if is_typed and not prompt.lstrip().startswith(_NOT_TYPED):
                return Signal("prompt", *where, text=prompt)
        case "PostToolUse" | "PostToolUseFailure":
            tool = ToolDraft.of(
                text_at(data, "tool_name") or "unknown",
                text_at(data, "tool_use_id") or None,
                record_at(data, "tool_input"),
                text_at(data, "error") or all_text(data.get("tool_response")),
                failed=event == "PostToolUseFailure",
            )
            return Signal("tool", *where, tool=tool) if tool else None
        case "Stop" | "SubagentStop":
            speaker = "subagent" if event == "SubagentStop" else None
            return Signal("reply", *where, text_at(data, "last_assistant_message"), speaker)
        case "PreCompact":
            return Signal("compact", *where)
        case "SessionEnd":
            return Signal("end", *where)
    return None


def answer(event: str, context: str, warning: str) -> Json:
    output: Json = {"systemMessage": warning} if warning else {}
    if context:
        output["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
    return output
