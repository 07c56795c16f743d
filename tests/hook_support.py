"""Playing a host's part."""

import json
import sys

from palacelog.hooks.run import run
from palacelog.sources.chats.reader import read_chats
from palacelog.text.authorship import is_aside
from tests.support import lines

HOOK = (sys.executable, "-m", "palacelog.hooks")


class Session:
    """A Claude Code session, which fires hooks in this process and writes its transcript."""

    def __init__(self, folder, id="s1", cwd="/gone/orchard"):
        self.id, self.cwd, self.count = id, str(cwd), 0
        self.transcript = folder / f"{id}.jsonl"
        self.transcript.touch()
        self.is_hooked = True

    def data(self, event, **fields):
        where = {"session_id": self.id, "cwd": self.cwd, "transcript_path": str(self.transcript)}
        return json.dumps({"hook_event_name": event, **where, **fields}).encode()

    def fire(self, event, **fields):
        if self.is_hooked:
            return json.loads(run(["claude-code"], self.data(event, **fields)))
        return None

    def context(self, source="startup"):
        output = self.fire("SessionStart", source=source)
        return output.get("hookSpecificOutput", {}).get("additionalContext", "")

    def now(self):
        return f"2026-01-05T10:{self.count // 60:02}:{self.count % 60:02}Z"

    def write(self, role, *blocks):
        self.count += 1
        line = {
            "type": role,
            "uuid": f"{self.id}-{self.count}",
            "sessionId": self.id,
            "cwd": self.cwd,
            "timestamp": self.now(),
            "message": {"role": role, "content": list(blocks)},
        }
        with self.transcript.open("a", encoding="utf-8") as file:
            file.write(lines([line]))

    def prompt(self, text):
        self.fire("UserPromptSubmit", prompt=text)
        self.write("user", {"type": "text", "text": text})

    def tool(self, name, given, output="", *, failed=False):
        id = f"toolu_{self.count}"
        self.write("assistant", {"type": "tool_use", "id": id, "name": name, "input": given})
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
        self.write("user", result)
        outcome = {"error": output} if failed else {"tool_response": {"stdout": output}}
        event = "PostToolUseFailure" if failed else "PostToolUse"
        self.fire(event, tool_name=name, tool_input=given, tool_use_id=id, **outcome)

    def reply(self, text, *, is_written=True):
        if is_written:
            self.write("assistant", {"type": "text", "text": text})
        self.fire("Stop", last_assistant_message=text, stop_hook_active=False)

    def turn(self, prompt, reply, path=None):
        self.prompt(prompt)
        if path:
            self.tool("Edit", {"file_path": f"{self.cwd}/{path}"})
        self.reply(reply)


def calls_of(transcript):
    """The hook calls that Claude Code would have made while it wrote a transcript."""
    (chat,) = read_chats(transcript)
    where = {"session_id": chat.session, "cwd": chat.cwd, "transcript_path": str(transcript)}
    reply = None
    said = [one for one in chat.messages if not is_aside(one.origin, is_prompt=one.is_prompt)]
    for message in [*said, None]:
        if message is None or message.role == "user":
            if reply:
                yield {"hook_event_name": "Stop", "last_assistant_message": reply, **where}
            reply = None
        if message and message.role == "user":
            yield {"hook_event_name": "UserPromptSubmit", "prompt": message.text, **where}
        elif message:
            reply = message.text or reply
            for tool in message.tools:
                call = {"tool_name": tool.name, "tool_input": tool.input, "tool_use_id": tool.id}
                event = "PostToolUseFailure" if tool.failed else "PostToolUse"
                outcome = {"error" if tool.failed else "tool_response": tool.output}
                yield {"hook_event_name": event, **call, **outcome, **where}
    yield {"hook_event_name": "SessionEnd", "reason": "other", **where}


def transcript(cwd, session, *said, time="2026-03-02T09:00:00Z"):
    return lines(
        {
            "type": role,
            "uuid": f"{session}-{n}",
            "sessionId": session,
            "cwd": str(cwd),
            "timestamp": time,
            "message": {"role": role, "content": text},
        }
        for n, (role, text) in enumerate(zip(("user", "assistant"), said, strict=False))
    )
