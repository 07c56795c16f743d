"""Asking a language model through an assistant's own command, under the user's login.

Each command is run headless and without a shell, in a folder that holds nothing of the user's. The
options are those of the versions in tests/hosts/package.json, against which they are tested.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from palacelog.layout import Layout, private_file
from palacelog.models.llm import Answer, ChatError, Question
from palacelog.text.labels import clipped

_ROLE = "You write summaries as JSON. You have no tools."
_ROLE_FILE = "role.md"
# In a prompt, `@path` makes a host send that file. The wide form reads the same and does not.
_WIDE_AT = "\N{FULLWIDTH COMMERCIAL AT}"
# The worker is often started by a hook, and would pass for a part of that hook's session.
_OF_A_SESSION = re.compile(
    r"CLAUDECODE|CLAUDE_(?:PROJECT_DIR|ENV_FILE|CODE_(?:ENTRYPOINT|SSE_PORT|SESSION_ID))"
    r"|CODEX_THREAD_ID|GEMINI_(?:CLI_IDE_\w+|PROJECT_DIR|SESSION_ID|CWD)"
)
_NO_LOGIN = re.compile(
    r"(?i)\b401\b|\blog ?in\b|logged in|unauthori[sz]ed|authenticat|auth method|api[ _]key"
)
_NO_QUOTA = re.compile(
    r"(?i)\b429\b|quota|(?:usage|rate|session|weekly)[ _]limit|hit your limit|credit balance"
)
_NO_TOKENS = re.compile(r"(?i)output token maximum|max_(?:output_)?tokens")
# Judgements. Quotas come back after hours, and each try starts a large program.
_QUOTA_REST_SECONDS = 1800
_MAX_CAUSE_LENGTH = 300

Json = dict[str, Any]
_Query = Callable[[list[str]], str]
"""Runs the host's command with some arguments, and gives what it printed."""


class _Launch(NamedTuple):
    arguments: list[str]
    variables: dict[str, str]


class _Outcome(NamedTuple):
    text: str | None
    tokens: int = 0
    error: str = ""


class _Host(NamedTuple):
    program: str
    login: str
    launch: Callable[[Path, _Query], _Launch]
    """Writes what the command needs into its folder."""
    outcome: Callable[[list[Json]], _Outcome]
    clean_up: Callable[[Path], None] = lambda _: None


class HostCommand:
    def __init__(self, setting: str, seconds: float, layout: Layout) -> None:
        """`setting` is a host's name, perhaps with a # and a model's."""
        self.model = setting
        name, _, self._chosen = setting.partition("#")
        self._host, self._seconds, self._folder = HOSTS[name], seconds, layout.summary_run
        self._process: subprocess.Popen[bytes] | None = None

    def problem(self) -> str | None:
        if shutil.which(self._host.program):
            return None
        return f"summary_model is {self.model}, but `{self._host.program}` is not on the PATH"

    def ask(self, question: Question) -> Answer:
        if problem := self.problem():
            raise ChatError(problem)
        prompt = f"{question.instructions}\n\n{question.text}".replace("@", _WIDE_AT)
        try:
            status, output, errors = self._run(prompt.encode(errors="replace"))
        except subprocess.TimeoutExpired:
            raise ChatError(
                f"`{self._host.program}` gave no answer in {self._seconds:g} s, and was ended; "
                "check its login and quota, and summary_timeout_seconds",
                may_have_cost=True,
            ) from None
        except (OSError, tomllib.TOMLDecodeError) as error:
            raise ChatError(f"`{self._host.program}` could not be run: {error}") from None
        outcome = self._host.outcome(list(_objects(output)) or list(_objects(errors)))
        if status or outcome.error or outcome.text is None:
            raise self._failure(status, outcome, errors)
        return Answer(outcome.text.replace(_WIDE_AT, "@"), outcome.tokens or None)

    def cancel(self) -> None:
        """End the command that is running, if any, with all that it has started."""
        if not (process := self._process):
            return
        if sys.platform == "win32":
            ending = ["taskkill", "/PID", str(process.pid), "/T", "/F"]
            subprocess.run(ending, capture_output=True, check=False)
        else:
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses for a zombie.
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._host.clean_up(self._folder)

    def _run(self, prompt: bytes) -> tuple[int, str, str]:
        shutil.rmtree(self._folder, ignore_errors=True)
        private_file(self._folder / _ROLE_FILE).write_text(_ROLE)
        arguments, variables = self._host.launch(self._folder, self._query)
        arguments += ["--model", self._chosen] if self._chosen else []
        return self._execute(arguments, variables, prompt)

    def _query(self, arguments: list[str]) -> str:
        status, output, errors = self._execute(arguments, {}, b"")
        if status:
            raise self._failure(status, _Outcome(None), errors)
        return output

    def _execute(
        self, arguments: list[str], variables: dict[str, str], prompt: bytes
    ) -> tuple[int, str, str]:
        inherited = {name: os.environ[name] for name in os.environ if not _OF_A_SESSION.match(name)}
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW
        # Files, since a pipe stays open for as long as any descendant lives.
        with (
            tempfile.TemporaryFile(dir=self._folder.parent) as given,
            tempfile.TemporaryFile(dir=self._folder.parent) as output,
            tempfile.TemporaryFile(dir=self._folder.parent) as errors,
        ):
            given.write(prompt)
            given.seek(0)
            self._process = process = subprocess.Popen(
                [shutil.which(self._host.program) or self._host.program, *arguments],
                cwd=self._folder,
                env={**inherited, **variables, "PWD": str(self._folder), "NO_COLOR": "1"},
                stdin=given,
                stdout=output,
                stderr=errors,
                start_new_session=True,
                creationflags=flags,
            )
            try:
                status = process.wait(self._seconds)
            finally:
                self.cancel()
                self._process = None
            output.seek(0)
            errors.seek(0)
            printed, warned = (file.read().decode(errors="replace") for file in (output, errors))
            return status, printed, warned

    def _failure(self, status: int, outcome: _Outcome, errors: str) -> ChatError:
        name = f"`{self._host.program}`"
        lines = [line for line in errors.splitlines() if line.strip() and not line[0].isspace()]
        said = outcome.error or " ".join(lines[-3:] if status else ())
        cause = clipped(said, _MAX_CAUSE_LENGTH)
        if _NO_QUOTA.search(said):
            return ChatError(f"{name} is out of quota: {cause}", retry_after=_QUOTA_REST_SECONDS)
        if _NO_TOKENS.search(said):
            message = f"the model of {name} ran out of tokens: {cause}"
            return ChatError(message, may_have_cost=True, is_about_the_text=True)
        if _NO_LOGIN.search(said):
            return ChatError(f"{name} is not logged in; run `{self._host.login}`. It said: {cause}")
        if status or said:
            message = f"{name} failed with exit status {status}: {cause or 'it gave no reason'}"
            return ChatError(message, may_have_cost=bool(outcome.tokens))
        return ChatError(f"{name} did not print an answer in its JSON format", may_have_cost=True)


def _objects(output: str) -> Iterator[Json]:
    """The JSON objects that begin a line, among warnings. A list stands for its items."""
    decoder = json.JSONDecoder()
    for start in re.finditer(r"(?m)^[{\[]", output):
        with suppress(ValueError, RecursionError):
            found = decoder.raw_decode(output, start.start())[0]
            yield from (one for one in (found if type(found) is list else [found]) if _record(one))


def _record(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _total(counts: object, *names: str) -> int:
    return sum(n for name in names if type(n := _record(counts).get(name)) is int and n > 0)


# ---- Claude Code


def _claude_launch(folder: Path, query: _Query) -> _Launch:
    """`--bare` would do most of this, but does not read a subscription's login."""
    arguments = [
        *("--print", "--output-format", "json", "--no-session-persistence", "--safe-mode"),
        *("--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
        *("--system-prompt-file", _ROLE_FILE),
    ]
    return _Launch(arguments, {"CLAUDE_CODE_MAX_RETRIES": "1"})


def _claude_outcome(printed: list[Json]) -> _Outcome:
    result = next((one for one in printed if one.get("type") == "result"), {})
    cached = ("cache_creation_input_tokens", "cache_read_input_tokens")
    tokens = _total(result.get("usage"), "input_tokens", "output_tokens", *cached)
    text = _text(result.get("result"))
    error = text or str(result.get("errors") or result.get("subtype"))
    return _Outcome(text, tokens, error if result.get("is_error") else "")


# ---- Codex

_CODEX_FEATURES = """
    hooks plugins apps memories multi_agent multi_agent_v2 goals shell_tool unified_exec
    shell_snapshot code_mode code_mode_only view_image image_generation sleep_tool tool_suggest
    browser_use computer_use daemon_auto_start unbounded_connection_retries
""".split()
# A model's entry in the catalogue gives it tools that no setting takes away.
_CODEX_NO_TOOLS: Json = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
}


def _codex_launch(folder: Path, query: _Query) -> _Launch:
    """The user's settings name the provider, so they are overridden and not ignored."""
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    own = tomllib.loads(path.read_text("utf-8", "replace")) if path.exists() else {}
    listed = _objects(query(["debug", "models", "-c", "features.daemon_auto_start=false"]))
    models = [_record(one) | _CODEX_NO_TOOLS for each in listed for one in each.get("models") or ()]
    if not models:
        raise ChatError("`codex debug models` listed no models; update Codex")
    private_file(catalogue := folder / "models.json").write_text(json.dumps({"models": models}))
    settings = [
        *(f"model_catalog_json={catalogue}", "tools.experimental_request_user_input.enabled=false"),
        *(f"features.{name}=false" for name in _CODEX_FEATURES),
        *(f"mcp_servers.{name}.enabled=false" for name in _record(own.get("mcp_servers"))),
        *("web_search=disabled", "notify=[]", "history.persistence=none", "agents.enabled=false"),
        *("project_doc_max_bytes=0", "project_root_markers=[]", "developer_instructions=''"),
        *("skills.include_instructions=false", f"model_instructions_file={folder / _ROLE_FILE}"),
    ]
    arguments = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
    return _Launch([*arguments, *(word for one in settings for word in ("-c", one))], {})


def _codex_outcome(printed: list[Json]) -> _Outcome:
    text, tokens, error = None, 0, ""
    for event in printed:
        item = _record(event.get("item"))
        if item.get("type") == "agent_message":
            text = _text(item.get("text"))
        elif event.get("type") == "turn.completed":  # Errors before it were overcome.
            tokens, error = _total(event.get("usage"), "input_tokens", "output_tokens"), ""
            text = text or ""
        elif event.get("type") in ("error", "turn.failed"):
            error = str((_record(event.get("error")) or event).get("message"))
    return _Outcome(text, tokens, error)


# ---- Gemini CLI

_GEMINI_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "tools": {"core": []},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {"includeDirectoryTree": False},
    "general": {"maxAttempts": 2},
    "ide": {"enabled": False},
}


def _gemini_launch(folder: Path, query: _Query) -> _Launch:
    """It has options for little of this, so the folder gets settings of its own."""
    private_file(folder / ".gemini" / "settings.json").write_text(json.dumps(_GEMINI_SETTINGS))
    arguments = [
        *("--output-format", "json", "--approval-mode", "default"),
        *("--extensions", "none", "--allowed-mcp-server-names", "none"),
    ]
    variables = {
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_SYSTEM_MD": str(folder / _ROLE_FILE),
        "NO_BROWSER": "true",
    }
    return _Launch(arguments, variables)


def _gemini_outcome(printed: list[Json]) -> _Outcome:
    result = printed[-1] if printed else {}
    models = _record(_record(result.get("stats")).get("models")).values()
    tokens = sum(_total(_record(model).get("tokens"), "total") for model in models)
    error = _record(result.get("error"))
    said = f"{error.get('message')} ({error.get('code')})" if error else ""
    return _Outcome(_text(result.get("response")), tokens, said)


def _gemini_clean_up(folder: Path) -> None:
    """It always saves a session, which no purge would reach."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    for root in (home / ".gemini" / "tmp").glob(f"{folder.name}*/.project_root"):
        with suppress(OSError):  # Another palace's run has just removed its own.
            if folder.samefile(root.read_text("utf-8", "replace").strip()):
                shutil.rmtree(root.parent / "chats", ignore_errors=True)
                (root.parent / "logs.json").unlink(missing_ok=True)


HOSTS = {
    "claude-code": _Host("claude", "claude auth login", _claude_launch, _claude_outcome),
    "codex": _Host("codex", "codex login", _codex_launch, _codex_outcome),
    "gemini-cli": _Host("gemini", "gemini", _gemini_launch, _gemini_outcome, _gemini_clean_up),
}
