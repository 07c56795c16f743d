"""For each host: how it is started, and how its model's API is spoken."""

import itertools
import json
import os
import re
import select
import signal
import subprocess
import termios
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.hosts.script import SUBAGENT, SUMMARY, Step
from tests.stand_in import Events, Refusal
from tests.support import write

PROGRAMS = Path(__file__).parents[2] / ".hosts" / "node_modules" / ".bin"
TIMEOUT_SECONDS = 240
KEY = "made-up-key"


class Terminal:
    def __init__(self, file):
        self._file, self.shown, self.is_closed = file, "", False

    def wait_until(self, condition):
        while not condition():
            assert not self.is_closed, f"the host ended early:\n{self.shown[-5000:]}"
            if select.select([self._file], [], [], 0.1)[0]:
                chunk = b""
                with suppress(OSError):  # Linux's way to say that the other end is closed.
                    chunk = self._file.read(2**16)
                self.shown += chunk.decode(errors="replace")
                self.is_closed = not chunk

    def type(self, line):
        start = len(self.shown)
        self._file.write(line.encode())
        self.wait_until(lambda: line in re.sub(r"\x1b\[[\d;]*m", "", self.shown[start:]))
        time.sleep(0.5)  # An Enter that follows text at once is taken for part of a paste.
        self._file.write(b"\r")


class Driver:
    """Runs a host, and answers its requests with the steps of the turn that is being played."""

    def __init__(self, home, project, environment):
        self.home, self.project, self.environment = home, project, dict(environment)
        self.ids = (f"{number:04}" for number in itertools.count())
        self.requests = {}
        """For each prompt, the text of the requests that its steps answered."""

    def expect(self, turn):
        self.turn = turn
        self.steps, self.subagent_steps = deque(self.steps_of(turn)), deque(SUBAGENT.steps)

    def play(self, turn, *, resume):
        self.expect(turn)
        output = self.send(turn, resume)
        assert not self.steps, f"{self.name} stopped before {self.steps[0]}:\n{output}"

    def send(self, turn, resume):
        return self.run(self.program, *self.arguments(turn.prompt, resume))

    def steps_of(self, turn):
        return turn.steps

    def next_step(self, body, user_text):
        """`user_text` is what the request gives as the user's, without the results of tools."""
        is_subagent = SUBAGENT.prompt in user_text and self.turn.prompt not in user_text
        is_subagent = is_subagent and self.turn.calls[0].action == "delegate"
        turn, steps = (SUBAGENT, self.subagent_steps) if is_subagent else (self.turn, self.steps)
        if not steps:
            raise Refusal(400)
        self.requests.setdefault(turn.prompt, []).append(json.dumps(body, ensure_ascii=False))
        return steps.popleft()

    def call_of(self, step):
        return getattr(self, step.action)(*step.arguments)

    def run(self, *command):
        with self.started(*command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate()
        assert process.returncode == 0, f"{command} failed:\n{output}\n{errors}"
        return output

    @contextmanager
    def started(self, *command, **options):
        """A process that is killed with its children when the block ends, or takes too long."""
        with subprocess.Popen(
            command,
            cwd=self.project,
            env=self.environment,
            text=True,
            start_new_session=True,
            **{"stdout": subprocess.PIPE, **options},
        ) as process:

            def kill():
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

            timer = threading.Timer(TIMEOUT_SECONDS, kill)
            timer.start()
            try:
                yield process
            finally:
                timer.cancel()
                kill()

    @contextmanager
    def in_terminal(self, *command):
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (50, 200))
        with (
            os.fdopen(ours, "r+b", buffering=0) as file,
            self.started(*command, stdin=theirs, stdout=theirs, stderr=theirs),
        ):
            os.close(theirs)
            yield Terminal(file)

    def after_install(self):
        pass


class ClaudeCode(Driver):
    name, program = "claude-code", PROGRAMS / "claude"
    transcripts = ".claude/projects"

    def configure(self, url):
        self.environment |= {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def arguments(self, prompt, resume):
        allowed = ["--allowedTools", "Write,Bash,Agent,mcp__palacelog__handoff"]
        return ["-p", prompt, *(["--continue"] if resume else []), *allowed]

    def write(self, path, text):
        return "Write", {"file_path": str(self.project / path), "content": text}

    def shell(self, command):
        return "Bash", {"command": command}

    def delegate(self, task):
        kind = {"subagent_type": "general-purpose", "run_in_background": False}
        return "Agent", {"description": "Look over", "prompt": task, **kind}

    def load(self, tool):
        return "ToolSearch", {"query": f"select:mcp__palacelog__{tool}"}

    def handoff(self, given):
        return "mcp__palacelog__handoff", given

    def search(self, query, wing):
        return "mcp__palacelog__search", {"query": query, "wing": wing}

    def steps_of(self, turn):
        for step in turn.steps:
            if step.action in ("search", "handoff"):
                yield Step("load", (step.action,))
            yield step

    def answer(self, request):
        if request.path.partition("?")[0] != "/v1/messages":
            raise Refusal(404)
        said = [
            _texts(message["content"])
            for message in request.body["messages"]
            if message["role"] == "user"
        ]
        if "create a detailed summary" in said[-1]:
            step = Step("say", (f"<summary>{SUMMARY}</summary>",))
        else:
            step = self.next_step(request.body, "\n".join(said))
        id = next(self.ids)
        if step.action == "say":
            block = {"type": "text", "text": ""}
            delta, reason = {"type": "text_delta", "text": step.arguments[0]}, "end_turn"
        else:
            name, given = self.call_of(step)
            block = {"type": "tool_use", "id": f"toolu_{id}", "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
            reason = "tool_use"
        usage = {"input_tokens": 990_000 if step.fills_context else 100, "output_tokens": 10}
        message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "content": []}
        message |= {"model": request.body["model"], "usage": usage}
        return Events(
            [
                {"type": "message_start", "message": message},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
                {"type": "message_stop"},
            ]
        )


class GeminiCli(Driver):
    name, program = "gemini-cli", PROGRAMS / "gemini"
    transcripts = ".gemini/tmp"

    def configure(self, url):
        self.environment |= {
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_TELEMETRY_ENABLED": "false",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "TERM": "xterm-256color",
            "GEMINI_CLI_NO_RELAUNCH": "true",  # Or it starts twice, to have a larger heap.
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(self.home, {".gemini/settings.json": json.dumps(settings)})

    def send(self, turn, resume):
        """A turn that compacts is played in a terminal.

        With `-p` the briefing is part of the prompt, which a compression keeps. In a terminal it
        is a message of its own, and is lost unless a hook gives it again.
        """
        if not any(step.fills_context for step in turn.steps):
            return super().send(turn, resume)
        started = self.home / "started"
        started.unlink(missing_ok=True)
        with self.in_terminal(self.program, *self._options(resume)) as terminal:
            terminal.wait_until(started.exists)
            terminal.type(turn.prompt)
            # The window's title says "Ready" once the turn's hooks have run.
            terminal.wait_until(lambda: "Ready" in terminal.shown.partition(turn.reply)[2])
            terminal.type("/quit")
            terminal.wait_until(lambda: terminal.is_closed)
        return terminal.shown

    def after_install(self):
        """In a terminal nothing waits for SessionStart, so a hook after ours marks its end."""
        path = self.home / ".gemini" / "settings.json"
        settings = json.loads(path.read_text())
        mark = {"type": "command", "command": 'touch "$HOME/started"'}
        settings["hooks"]["SessionStart"].append({"sequential": True, "hooks": [mark]})
        path.write_text(json.dumps(settings))

    def arguments(self, prompt, resume):
        return ["--prompt", prompt, *self._options(resume)]

    def _options(self, resume):
        return [
            *("--model", "gemini-2.5-flash", "--approval-mode", "auto_edit"),
            *("--allowed-tools", "run_shell_command,mcp_palacelog_handoff"),
            *(["--resume", "latest"] if resume else []),
        ]

    def write(self, path, text):
        return "write_file", {"file_path": str(self.project / path), "content": text}

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def delegate(self, task):
        return "invoke_agent", {"agent_name": "generalist", "prompt": task}

    def search(self, query, wing):
        return "mcp_palacelog_search", {"query": query, "wing": wing}

    def handoff(self, given):
        return "mcp_palacelog_handoff", given

    def answer(self, request):
        if ":countTokens" in request.path:
            return {"totalTokens": 100}
        is_stream = ":streamGenerateContent" in request.path
        contents = request.body["contents"]
        said = "\n".join(_texts(one["parts"]) for one in contents if one["role"] == "user")
        if is_stream:
            step = self.next_step(request.body, said)
        else:
            step = Step("say", (f"<state_snapshot>{SUMMARY}</state_snapshot>",))
        if step == SUBAGENT.steps[-1]:
            part = {
                "functionCall": {
                    "name": "complete_task",
                    "args": {"result": {"response": SUBAGENT.reply}},
                }
            }
        elif step.action == "say":
            part = {"text": step.arguments[0]}
        else:
            name, given = self.call_of(step)
            part = {"functionCall": {"name": name, "args": given}}
        reply = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 700_000 if step.fills_context else 100},
        }
        return Events([reply]) if is_stream else reply


class Codex(Driver):
    name, program = "codex", PROGRAMS / "codex"
    transcripts = ".codex/sessions"

    def configure(self, url):
        self.environment["STAND_IN_KEY"] = KEY
        settings = f"""
            model_provider = "stand-in"
            sandbox_mode = "danger-full-access"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false

            [model_providers.stand-in]
            name = "Stand-in"
            base_url = "{url}/v1"
            env_key = "STAND_IN_KEY"
        """
        write(self.home, {".codex/config.toml": settings})

    def after_install(self):
        """Trust the hooks through Codex's app server, which stands behind its /hooks screen."""
        with self.started(self.program, "app-server", stdin=subprocess.PIPE) as server:

            def ask(method, **params):
                id = next(self.ids)
                request = {"id": id, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                reply = next(one for one in map(json.loads, server.stdout) if one.get("id") == id)
                assert "result" in reply, reply
                return reply["result"]

            ask("initialize", clientInfo={"name": "palacelog-tests", "version": "1"})
            (listed,) = ask("hooks/list")["data"]
            assert not listed["errors"] + listed["warnings"]
            trusted = {one["key"]: {"trusted_hash": one["currentHash"]} for one in listed["hooks"]}
            settings = {
                "hooks.state": trusted,
                # Codex does not wait for other servers, and the stand-in answers at once.
                "mcp_servers.palacelog.required": True,
                "mcp_servers.palacelog.tools.handoff.approval_mode": "approve",
                "mcp_servers.palacelog.startup_timeout_sec": TIMEOUT_SECONDS,
            }
            for key, value in settings.items():
                ask("config/value/write", keyPath=key, value=value, mergeStrategy="upsert")

    def arguments(self, prompt, resume):
        return ["exec", *(["resume", "--last"] if resume else []), prompt]

    def write(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch"
        return self._script("apply_patch", patch)

    def shell(self, command):
        return self._script("exec_command", {"cmd": command})

    def search(self, query, wing):
        return self._script("mcp__palacelog__search", {"query": query, "wing": wing})

    def handoff(self, given):
        return self._script("mcp__palacelog__handoff", given)

    def delegate(self, task):
        return self._agents("spawn_agent", task_name="helper", message=task, fork_turns="none")

    def wait(self):
        return self._agents("wait_agent", timeout_ms=TIMEOUT_SECONDS * 1000)

    def steps_of(self, turn):
        first, *rest = turn.steps
        return [first, Step("wait", ()), *rest] if first.action == "delegate" else turn.steps

    def _script(self, tool, given):
        code = f"text(await tools.{tool}({json.dumps(given)}));"
        return {"type": "custom_tool_call", "name": "exec", "input": code}

    def _agents(self, name, **given):
        call = {"type": "function_call", "namespace": "collaboration", "name": name}
        return {**call, "arguments": json.dumps(given)}

    def answer(self, request):
        if request.path != "/v1/responses":
            raise Refusal(404)
        said = [
            json.dumps(item["content"])
            for item in request.body["input"]
            if item.get("role") == "user" or item.get("type") == "agent_message"
        ]
        if "CONTEXT CHECKPOINT COMPACTION" in said[-1]:
            step = Step("say", (SUMMARY,))
        else:
            step = self.next_step(request.body, "\n".join(said))
        id = next(self.ids)
        if step.action == "say":
            content = [{"type": "output_text", "text": step.arguments[0]}]
            item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content}
        else:
            item = {"id": f"fc_{id}", "call_id": f"call_{id}", **self.call_of(step)}
        tokens = 250_000 if step.fills_context else 100
        usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
        return Events(
            [
                {"type": "response.created", "response": {"id": f"resp_{id}"}},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {"id": f"resp_{id}", "usage": usage}},
            ]
        )


def _texts(content):
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)
