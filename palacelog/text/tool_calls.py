"""What a call of an assistant's tool did, whichever host's names it came in."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from palacelog.text.commit_messages import message_of, printed_hashes
from palacelog.text.labels import BEGINS

_ACTIONS = {
    "read": "read read_file read_many_files view_file notebookread view_image readfile "
    "view_file_outline view_code_item read_file_v2 read_files",
    "edit": "edit multiedit write notebookedit write_file replace apply_patch edit_file "
    "search_replace strreplace delete write_to_file replace_file_content patch "
    "multi_replace_file_content applypatch editnotebook delete_file edit_file_v2 "
    "replace_in_file apply_diff insert_content search_and_replace create_file "
    "replace_string_in_file multi_replace_string_in_file insert_edit_into_file",
    "command": "bash powershell shell exec exec_command local_shell shell_command write_stdin "
    "run_shell_command run_terminal_cmd run_command run_terminal_command_v2 "
    "run_in_terminal execute_command run_commands",
    "search": "grep glob ls list list_directory list_dir grep_search search_file_content "
    "codebase_search find_by_name rg semanticsearch codesearch file_search "
    "memory_search memory_get ripgrep_raw_search glob_file_search list_dir_v2 "
    "semantic_search semantic_search_full list_files search_files search_codebase "
    "list_code_definition_names",
    "web": "websearch webfetch web_search web_fetch google_web_search search_web read_url_content "
    "fetch_webpage fetch_web_content",
    "task": "task agent invoke_agent spawn_agent invoke_subagent sessions_spawn task_v2 "
    "runsubagent use_subagents",
    "plan": "todowrite write_todos update_plan todo_write",
}
_ACTION_OF = {name: action for action, names in _ACTIONS.items() for name in names.split()}
_PATHS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path", "paths")
_MORE_PATHS = (
    "AbsolutePath",
    "TargetFile",
    "Path",
    "target_notebook",
    "targetFile",
    "relativeWorkspacePath",
)
_FOLDERS = ("workdir", "cwd", "Cwd", "working_directory", "directory", "dir_path")
_SEARCHED = (
    "SearchPath",
    "SearchDirectory",
    "DirectoryPath",
    "target_directory",
    "targetDirectory",
)
_COMMANDS = ("command", "cmd", "CommandLine")
_DETAILS = ("query", "pattern", "url", "description", "prompt", "Query", "Pattern", "Url", "task")
# The patterns are left uncompiled, since a hook loads this module and needs few of them.
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"
_PLAN_FILE = r"(?:^|[/\\])\.\w+[/\\]plans[/\\][^/\\]+$"
_SHOWS_FILES = frozenset("cat sed head tail nl less more bat type get-content awk jq".split())
_READ_ONLY = _SHOWS_FILES | set("rg grep ls find fd tree wc pwd cd echo printf sort cut".split())
_RUNS_PALACELOG = (
    r"(?:^|[;&|(]|\b(?:uvx|run|-m))\s*(?:\w+=\S*\s+)*[\"']?(?:\S*[/\\])?palacelog(?:\.exe)?[\"']?\s"
)
_FAILED = (
    r"(?m)^(?:Process exited with code|Exit [Cc]ode:?) -?[1-9]|\Aapply_patch verification failed"
)
_BOOKKEEPING = (
    r"(?m)\A(?:(?:Chunk ID|Wall time|Original token count): .*\n|Process (?:exited|running) .*\n)*"
    r"Output:[ \n]"
)
# Characters of a command that are examined, which bounds a hook's time.
_MAX_SCANNED = 4000


class Call(NamedTuple):
    action: str
    """read, edit, command, search, web, task, plan or other."""
    paths: tuple[str, ...]
    command: str
    detail: str
    """What was looked for, or for a plan its open steps, one to a line."""
    output: str
    """Empty where it would only repeat a file."""
    failed: bool
    message: str = ""
    """What it gave to a commit or a pull request."""
    commits: tuple[str, ...] = ()
    """The hashes that git printed."""
    done: str = ""
    """For a plan its completed steps, one to a line."""


def describe_call(
    name: str, arguments: Mapping[str, Any], output: str, *, failed: bool
) -> Call | None:
    """None for a call of palacelog itself, whose results are in the palace already.

    None also for ToolSearch, which only loads other tools.
    """
    if name == "ToolSearch":
        return None
    command = _first(arguments, _COMMANDS)
    action = _ACTION_OF.get(re.split(r"\.|__", name.lower())[-1], "other")
    if "palacelog" in f"{name} {arguments.get('server', '')}".lower():
        return None
    if (
        action == "command"
        and "palacelog" in command
        and re.search(_RUNS_PALACELOG, command[:_MAX_SCANNED])
    ):
        return None
    if action == "other" and BEGINS in output:  # Cursor may leave a server's name out.
        return None
    paths = _paths(arguments) if action in ("read", "edit") else []
    patch = _first(arguments, ("input", "patch", "patchText")) or command
    if action in ("edit", "command") and "*** Begin Patch" in patch:
        action, paths, command = "edit", re.findall(_PATCHED, patch), ""
    if (
        action == "command"
        and (programs := _programs(command))
        and _is_read_only(command, programs)
    ):
        paths = [word for words in programs if words[0] in _SHOWS_FILES for word in _files(words)]
        action = "read" if paths else "search"
    if action in ("command", "edit"):
        failed = failed or bool(re.search(_FAILED, f"{output[:300]}\n{output[-100:]}"))
    if action in ("read", "search", "edit", "plan") and (command or not failed):
        output = ""
    detail = _steps(arguments, done=False) if action == "plan" else _detail(name, arguments, output)
    done = _steps(arguments, done=True) if action == "plan" else ""
    output = re.sub(_BOOKKEEPING, "", output) if action == "command" and output else output
    message = message_of(name, arguments, command) if action in ("command", "other") else ""
    commits = printed_hashes(output) if "git" in command or message else ()
    paths = list(dict.fromkeys(paths))
    return Call(action, tuple(paths), command, detail, output, failed, message, commits, done)


def is_plan_file(path: str) -> bool:
    """Whether a file is one in which a host lets its agent draft a plan."""
    return "plans" in path and bool(re.search(_PLAN_FILE, path))


def offers_plan(name: str, paths: Sequence[str]) -> bool:
    """Whether a call drafts a plan or puts one to the user. Its `detail` is then the plan."""
    return name == "ExitPlanMode" or any(map(is_plan_file, paths))


def folder_of(arguments: Mapping[str, Any]) -> str | None:
    """The folder in which a call asks to be run."""
    return _first(arguments, _FOLDERS) or None


def targets_of(arguments: Mapping[str, Any]) -> list[str]:
    """The files and folders that a call of any kind is aimed at, such as where it searches."""
    pattern = _first(arguments, ("pattern", "glob_pattern"))
    globbed = pattern.partition("*")[0] if pattern.startswith(("/", "~/", "../")) else ""
    return list(filter(None, [*_paths(arguments), _first(arguments, _SEARCHED), globbed]))


def _first(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        value = arguments.get(key)
        if isinstance(value, list) and value:  # Such as ["bash", "-lc", "make"].
            value = value[-1] if value[-2:-1] in (["-lc"], ["-c"]) else " ".join(map(str, value))
        if isinstance(value, str) and value.strip():
            return value.strip()
    return ""


def _paths(arguments: Mapping[str, Any]) -> list[str]:
    value: object = next(filter(None, map(arguments.get, (*_PATHS, *_MORE_PATHS))), [])
    return [
        path for path in (value if isinstance(value, list) else [value]) if isinstance(path, str)
    ]


def _programs(command: str) -> list[list[str]]:
    """The words of each program in a command line, with quoted text left out.

    None are taken from a line with a private span, which the filter has to see whole.
    """
    if len(command) > _MAX_SCANNED or "<private" in command.lower():
        return []
    bare = re.sub(r"'[^']*'|\"[^\"]*\"|\d?>\s*(?:&\d|/dev/null)", " ", command)
    return [words for part in re.split(r"[;&|\n]+", bare) if (words := part.split())]


def _is_read_only(command: str, programs: list[list[str]]) -> bool:
    words = {word for program in programs for word in program}
    writes = any(word.startswith((">", "<<", "-i", "-delete", "-exec")) for word in words - {"-i"})
    writes = writes or ("-i" in words and "sed" in words)
    shows = (
        program[0].lower() in _READ_ONLY or program[:2] in (["git", "show"], ["git", "diff"])
        for program in programs
    )
    return not writes and all(shows) and not command.startswith("echo")


def _files(words: list[str]) -> list[str]:
    return [word for word in words[1:] if word[0] != "-" and ("." in word or "/" in word)]


def _detail(name: str, arguments: Mapping[str, Any], output: str) -> str:
    """Claude Code numbers a task in the result of the call that makes it."""
    if name == "TaskCreate" and (number := re.search(r'(?:#|"id": ?"?)(\d+)', output[:200])):
        return f"#{number[1]} {_first(arguments, ('subject', 'description'))}"
    if name == "TaskUpdate" and (status := _first(arguments, ("status",))):
        return f"#{arguments.get('taskId')} {status}"
    return _first(
        arguments, ("plan", "content") if offers_plan(name, _paths(arguments)) else _DETAILS
    )


def _steps(arguments: Mapping[str, Any], *, done: bool) -> str:
    steps = arguments.get("todos") or arguments.get("plan")
    return "\n".join(
        _first(step, ("content", "step", "description"))
        for step in (steps if isinstance(steps, list) else [])
        if isinstance(step, dict) and step.get("status") != "cancelled"
        if (step.get("status") == "completed") == done
    )
