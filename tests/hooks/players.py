"""Each host's side of a session, in the shapes that its documentation gives.

A player calls what `install` wrote for the event, and checks that the host would accept the answer.
"""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

from palacelog.hooks.run import run
from tests.hooks.install_support import read
from tests.support import lines, require, write

CWD = "/gone/orchard"


class Player:
    """`read`, `edit`, `command` and `recall` are tool calls. `start` returns the context."""

    def __init__(self, folder, id="s1"):
        self.id, self.count = id, 0
        self.transcript = folder / f"{id}.jsonl"

    def close(self):
        pass

    def call_id(self):
        self.count += 1
        return f"call_{self.count}"

    def log(self, *records):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a", encoding="utf-8") as file:
            file.write(lines(records))

    def turn(self, prompt, reply):
        self.prompt(prompt)
        self.reply(reply)


def fired(path, event, data, under="hooks"):
    """The answers of the hooks that a settings file has for an event."""
    path = Path.home() / path
    groups = read(path).get(under, {}).get(event, []) if path.exists() else []
    answers = []
    for handler in (one for group in groups for one in group.get("hooks", [group])):
        words = shlex.split(handler["command"].removesuffix(" || exit 1"))
        answers.append(json.loads(run(words[1:], json.dumps(data).encode())))
    return answers


class ClaudeCode(Player):
    name, settings = "claude-code", ".claude/settings.json"

    def fire(self, event, **fields):
        where = {"session_id": self.id, "cwd": CWD, "transcript_path": str(self.transcript)}
        (answer,) = fired(self.settings, event, {"hook_event_name": event, **where, **fields})
        assert event == "SessionStart" or answer == {}
        assert answer.keys() <= {"systemMessage", "hookSpecificOutput"}
        return answer

    def start(self):
        output = self.fire("SessionStart", source="startup").get("hookSpecificOutput")
        assert not output or output.keys() == {"hookEventName", "additionalContext"}
        return output["additionalContext"] if output else ""

    def prompt(self, text):
        self.fire("UserPromptSubmit", prompt=text)

    def tool(self, name, given, output, failed=False):
        call = {"tool_name": name, "tool_input": given, "tool_use_id": self.call_id()}
        if failed:
            self.fire("PostToolUseFailure", **call, error=output)
        else:
            self.fire("PostToolUse", **call, tool_response={"stdout": output})

    def read(self, path, content):
        self.tool("Read", {"file_path": path}, content)

    def edit(self, path, content):
        self.tool("Write", {"file_path": path, "content": content}, content)

    def command(self, command, output, failed=False):
        self.tool("Bash", {"command": command}, output, failed)

    def recall(self, found):
        self.tool("mcp__palacelog__search", {"query": "login"}, found)

    def reply(self, text):
        self.fire("Stop", last_assistant_message=text)


class GeminiCli(ClaudeCode):
    name, settings = "gemini-cli", ".gemini/settings.json"

    def prompt(self, text):
        self.fire("BeforeAgent", prompt=text)

    def tool(self, name, given, output, **more):
        response = {"llmContent": output}
        self.fire("AfterTool", tool_name=name, tool_input=given, tool_response=response, **more)

    def read(self, path, content):
        self.tool("read_file", {"file_path": path}, content)

    def edit(self, path, content):
        self.tool("write_file", {"file_path": path, "content": content}, content)

    def command(self, command, output, failed=False):
        output = f"Output: {output}\nExit Code: {int(failed)}"
        self.tool("run_shell_command", {"command": command}, output)

    def recall(self, found):
        self.tool("search", {"query": "login"}, found, mcp_context={"server_name": "palacelog"})

    def reply(self, text):
        self.fire("AfterAgent", prompt_response=text)


class Codex(ClaudeCode):
    name, settings = "codex", ".codex/hooks.json"

    def roll(self, kind, **payload):
        if not self.transcript.exists():
            self.log({"type": "session_meta", "payload": {"id": self.id, "cwd": CWD}})
        self.log({"timestamp": "2026-01-05T10:00:00Z", "type": kind, "payload": payload})

    def start(self):
        context = super().start()
        self.roll("response_item", type="message", role="developer", content=context)
        return context

    def prompt(self, text):
        super().prompt(text)
        self.roll("event_msg", type="user_message", message=text)

    def tool(self, name, given, output, logged_as=None, logged=None):
        id = self.call_id()
        call = {"name": logged_as or name, "arguments": json.dumps(logged or given)}
        self.roll("response_item", type="function_call", call_id=id, **call)
        self.roll("response_item", type="function_call_output", call_id=id, output=output)
        heard = {"tool_name": name, "tool_input": given, "tool_response": output}
        self.fire("PostToolUse", tool_use_id=id, **heard)

    def read(self, path, content):
        self.command(f"sed -n '1,80p' {path}", content)

    def edit(self, path, content):
        patch = f"*** Begin Patch\n*** Update File: {path}\n+{content}\n*** End Patch"
        self.tool("apply_patch", {"command": patch}, "Success.", logged={"input": patch})

    def command(self, command, output, failed=False):
        output = f"Process exited with code {int(failed)}\nOutput:\n{output}"
        self.tool("Bash", {"command": command}, output, "exec_command", {"cmd": command})

    def reply(self, text):
        self.roll("event_msg", type="agent_message", message=text)
        super().reply(text)


class Cursor(ClaudeCode):
    """It runs its own hooks and Claude Code's, whichever are installed."""

    name, roots = "cursor", (CWD,)

    def fire(self, event, **fields):
        data = {"conversation_id": self.id, "cursor_version": "3.18", "cwd": "", **fields}
        data |= {"workspace_roots": self.roots, "transcript_path": str(self.transcript)}
        data["hook_event_name"] = event
        theirs = {"beforeSubmitPrompt": "UserPromptSubmit"}.get(event, event[0].upper() + event[1:])
        answers = fired(".cursor/hooks.json", event, data) + fired(self.settings, theirs, data)
        assert event in ("sessionStart", "beforeSubmitPrompt") or not any(answers)
        return answers

    def start(self):
        answers = self.fire("sessionStart", session_id=self.id)
        assert all(one.keys() <= {"additional_context"} for one in answers)
        return "".join(one.get("additional_context", "") for one in answers)

    def prompt(self, text):
        answers = self.fire("beforeSubmitPrompt", prompt=text)
        assert all(one.keys() <= {"continue", "additional_context"} for one in answers)
        assert all(one["continue"] is True for one in answers if one)
        self.log({"role": "user", "message": {"content": [{"type": "text", "text": text}]}})
        return "".join(one.get("additional_context", "") for one in answers)

    def tool(self, name, given, output):
        call = {"tool_name": name, "tool_input": given, "tool_use_id": self.call_id()}
        self.fire("postToolUse", **call, tool_output=json.dumps(output))

    def command(self, command, output, failed=False):
        self.tool("Shell", {"command": command}, {"exitCode": int(failed), "stdout": output})

    def recall(self, found):
        self.tool("MCP:search", {"query": "login"}, {"content": [{"type": "text", "text": found}]})

    def reply(self, text):
        self.log({"role": "assistant", "message": {"content": [{"type": "text", "text": text}]}})
        self.fire("afterAgentResponse", text=text)
        self.fire("stop", status="completed", loop_count=0)


class Antigravity(Player):
    name, time = "antigravity", "2026-01-05T10:00:00Z"

    def __init__(self, folder, id="s1"):
        super().__init__(folder, id)
        self.transcript = folder / "brain" / id / ".system_generated/logs/transcript.jsonl"

    def fire(self, event, **fields):
        data = {"conversationId": self.id, "workspacePaths": [CWD], **fields}
        data["transcriptPath"] = str(self.transcript)
        (answer,) = fired(".gemini/config/hooks.json", event, data, "palacelog")
        if event == "Stop":
            assert answer.pop("decision") != "continue"
        assert answer.keys() <= {"injectSteps"}
        injected = [one["systemMessage"]["systemMessage"] for one in answer.get("injectSteps", [])]
        for text in injected:
            self.step("SYSTEM_MESSAGE", text, source="SYSTEM")
        return "".join(injected)

    def step(self, kind, content="", source="MODEL", **more):
        self.count += 1
        step = {"step_index": self.count, "source": source, "type": kind, "created_at": self.time}
        self.log(step | {"content": content} | more)

    def start(self):
        return self.fire("SessionStart")

    def prompt(self, text):
        self.step("USER_INPUT", f"<USER_REQUEST>\n{text}\n</USER_REQUEST>", "USER_EXPLICIT")
        return self.fire("PreInvocation", invocationNum=0)

    def tool(self, name, given, output):
        quoted = {key: json.dumps(value) for key, value in given.items()}
        self.step("PLANNER_RESPONSE", tool_calls=[{"name": name, "args": quoted}])
        self.step("GENERIC", f"Created At: {self.time}\nCompleted At: {self.time}\n{output}")
        self.fire("PreInvocation", invocationNum=1)

    def read(self, path, content):
        self.tool("view_file", {"AbsolutePath": path}, content)

    def edit(self, path, content):
        self.tool("multi_replace_file_content", {"TargetFile": path}, content)

    def command(self, command, output, failed=False):
        outcome = "failed with exit code: 1" if failed else "completed successfully."
        output = f"The command {outcome}\nOutput:\n{output}"
        self.tool("run_command", {"CommandLine": command}, output)

    def recall(self, found):
        self.tool("call_mcp_tool", {"ServerName": "palacelog", "ToolName": "search"}, found)

    def reply(self, text):
        self.step("PLANNER_RESPONSE", text)
        self.fire("Stop", terminationReason="model_stop", fullyIdle=True)


class UnderNode(Player):
    def __init__(self, folder, id="s1"):
        super().__init__(folder, id)
        node = require(shutil.which("node"), "Node.js")
        script = Path(__file__).with_name("plugin_host.mjs")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self.node = subprocess.Popen([node, script, self.name, self.plugin(folder), CWD], **pipes)
        self.warnings = []

    def at_once(self, *calls):
        print(json.dumps(calls), file=self.node.stdin, flush=True)
        answer = json.loads(self.node.stdout.readline())
        self.warnings = answer["warnings"]
        return answer

    def call(self, *call):
        return self.at_once(call)

    def close(self):
        self.node.communicate(timeout=30)
        assert self.node.returncode == 0

    def recall(self, found):
        self.tool("palacelog_search", {"query": "login"}, found)


class OpenCode(UnderNode):
    name = "opencode"

    def plugin(self, folder):
        # OpenCode takes any .js for a module, and Node does not.
        installed = Path.home() / ".config/opencode/plugins/palacelog.js"
        return write(folder, {"plugin.mjs": installed.read_bytes()}) / "plugin.mjs"

    def event(self, kind, **properties):
        self.call("event", {"event": {"type": kind, "properties": properties}})

    def start(self):
        self.event("session.created", info={"id": self.id, "directory": CWD})
        return self.system()

    def system(self, prompt="You are opencode."):
        """What the plugin adds to the one system message."""
        call = ("experimental.chat.system.transform", {"sessionID": self.id}, {"system": [prompt]})
        (message,) = self.call(*call)["given"][2]["system"]
        assert message.startswith(prompt)
        return message.removeprefix(prompt).removeprefix("\n\n")

    def prompt(self, text):
        parts = [{"type": "text", "text": text}, {"type": "text", "text": "x", "synthetic": True}]
        self.call("chat.message", {"sessionID": self.id}, {"parts": parts})

    def tool(self, name, given, output, **metadata):
        call = {"tool": name, "sessionID": self.id, "callID": self.call_id(), "args": given}
        self.call("tool.execute.after", call, {"output": output, "metadata": metadata})

    def read(self, path, content):
        self.tool("read", {"filePath": path}, content)

    def edit(self, path, content):
        self.tool("write", {"filePath": path, "content": content}, content)

    def command(self, command, output, failed=False):
        self.tool("bash", {"command": command}, output, exit=int(failed))

    def reply(self, text):
        id = self.call_id()
        self.event("message.updated", info={"id": id, "sessionID": self.id, "role": "assistant"})
        part = {"id": "p", "messageID": id, "sessionID": self.id, "type": "text"}
        for so_far in (text[:3], text):
            self.event("message.part.updated", part=part | {"text": so_far})
        self.event("session.status", sessionID=self.id, status={"type": "idle"})
        self.event("session.idle", sessionID=self.id)


class OpenClaw(UnderNode):
    name, trigger = "openclaw", "user"

    def plugin(self, folder):
        plugin = Path.home() / ".openclaw/extensions/palacelog"
        return plugin / read(plugin / "package.json")["openclaw"]["extensions"][0]

    @property
    def run(self):
        where = {"sessionKey": f"agent:main:{self.id}", "sessionId": self.id, "workspaceDir": CWD}
        return where | {"trigger": self.trigger}

    def start(self):
        return self.prompt("")

    def prompt(self, text):
        result = self.call("before_prompt_build", {"prompt": text, "messages": []}, self.run)
        return "".join((result["result"] or {}).values())

    def tool(self, name, given, output, **details):
        result = {"content": [{"type": "text", "text": output}], "details": details}
        call = {"toolName": name, "toolCallId": self.call_id(), "params": given, "result": result}
        self.call("after_tool_call", call, {"sessionKey": self.run["sessionKey"]})

    def read(self, path, content):
        self.tool("read", {"path": path}, content)

    def edit(self, path, content):
        self.tool("write", {"path": path, "content": content}, content)

    def command(self, command, output, failed=False):
        self.tool("exec", {"command": command}, output, exitCode=int(failed))

    def reply(self, text):
        said = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
        messages = [{"role": "user", "content": "…"}, {"role": "assistant", "content": said}]
        self.call("agent_end", {"messages": messages, "success": True}, self.run)


PLAYERS = {
    one.name: one for one in (ClaudeCode, GeminiCli, Codex, Cursor, Antigravity, OpenCode, OpenClaw)
}
FIXED = "I fixed the token refresh so that it retries once."


def work(player, prompt="The login crashes after an hour, please fix it"):
    player.prompt(prompt)
    player.read(f"{CWD}/auth/token.py", "FILE-CONTENTS")
    player.edit(f"{CWD}/auth/refresh.py", "FILE-CONTENTS")
    player.command("pytest -q", "3 passed")
    player.command("make lint", "E501 too long", failed=True)
    player.reply(FIXED)
