"""Gemini CLI's hooks."""

from palacelog.hooks._claude_code import answer as answer
from palacelog.hooks._signal import Json, Signal, all_text, record_at, text_at
from palacelog.ledger._chat_drafts import ToolDraft


def signal(event: str, data: Json) -> Signal | None:
    where = (text_at(data, "session_id"), text_at(data, "cwd"), text_at(data, "transcript_path"))
    match event:
        case "SessionStart":
            return Signal("start", *where, continues=data.get("source") == "resume")
        case "BeforeAgent":
            return Signal("prompt", *where, text=text_at(data, "prompt"))
        case "AfterTool":
            response = record_at(data, "tool_response")
            server = text_at(record_at(data, "mcp_context"), "server_name")
            tool = ToolDraft.of(
                text_at(data, "tool_name") or "unknown",
                None,
                {**record_at(data, "tool_input"), "server": server},
                all_text(response.get("llmContent") or response.get("error")),
                failed=bool(response.get("error")),
            )
            return Signal("tool", *where, tool=tool) if tool else None
        case "AfterAgent":
            reply = text_at(data, "prompt_response")
            return Signal("reply", *where, text="" if reply == "[no response text]" else reply)
        case "PreCompress":
            return Signal("compact", *where)
        case "SessionEnd":
            return Signal("end", *where)
    return None
