"""Every method, command, tool and route, found by listing them, and how each is called."""

import asyncio
import inspect
import json
import re
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

import httpx2

from palacelog import KnowledgeGraph, Palace
from palacelog.commands.app import build_app
from palacelog.errors import PalaceError
from palacelog.hooks.hosts import claude_code
from palacelog.hooks.run import run
from palacelog.mcp.endpoint import SETS, Offer
from palacelog.mcp.tool import parameters_of
from palacelog.mcp.toolset import Toolset, to_caller
from palacelog.services.worker_client import Address, settings_digest
from palacelog.version import VERSION
from palacelog.worker.activity import Activity
from palacelog.worker.app import Api
from palacelog.worker.jobs import ResidentPalace
from palacelog.worker.routes import ROUTES


def _names(text):
    return {name.strip() for name in text.replace("\n", ",").split(",")} - {""}


_REASONS = {
    "it writes, and has no dry run": """
        Palace.add_remote, Palace.add_tunnel, Palace.add_wings, Palace.archive, Palace.backfill
        Palace.import_events, Palace.merge_wings, Palace.pause, Palace.process_queue
        Palace.relocate, Palace.remove_remote, Palace.remove_tunnel, Palace.rename_wing
        Palace.resume, Palace.save, Palace.set_identity, Palace.unarchive, Palace.unwatch
        Palace.watch, Palace.write_diary, Palace.rebuild, Palace.bind
        KnowledgeGraph.add_triple, KnowledgeGraph.invalidate, KnowledgeGraph.supersede
        cli save, cli init, cli pause, cli resume, cli archive, cli rename-wing, cli merge-wings
        cli relocate, cli rebuild, cli kg add, cli kg invalidate, cli kg supersede, cli config set
        cli config unset, cli tunnels add, cli tunnels remove, cli diary write, cli remote add
        cli remote remove, cli import events, cli bind
        mcp add_drawer, mcp kg_add, mcp kg_invalidate, mcp kg_supersede, mcp diary_write
        Palace.handoff, mcp handoff, mcp create_tunnel, mcp delete_tunnel, cli repair
        Palace.add_rule, cli rules add, mcp set_rule, POST /api/rules
        POST /api/drawers
        POST /api/pending-queue/process""",
    "it reads another program's files, and none of the palace": """
        Palace.import_claude_mem, Palace.import_mempalace, Palace.split
        cli import claude-mem, cli import mempalace, cli split, cli install, cli uninstall
        Palace.histories, cli backfill""",
    "it needs a language model": "Palace.summarize, cli summarize",
    "it posts to a webhook": "Palace.post_feeds, Palace.test_feed, cli feeds post, cli feeds test",
    "it serves, starts or stops a process, or never ends": """
        cli ui, cli mcp, cli worker start, cli worker stop, cli worker restart
        GET /stream, POST /private/stop, POST /private/wait""",
    "it carries the calls of another reader": "POST /mcp, POST /private/search",
    "it is only a group of commands": "cli kg, cli diary, cli remote, cli import, cli worker",
}
NOT_CALLED = {name: reason for reason, names in _REASONS.items() for name in _names(names)}

# These write too, but their answer shows the drawer. They get only ids that they must refuse.
CHANGES_A_DRAWER = _names("""
    Palace.edit, Palace.move, Palace.pin, Palace.unpin, cli edit, cli move, cli pin, cli unpin
    Palace.supersede, cli supersede, mcp supersede, POST /api/drawers/{id}/supersede
    Palace.confirm_rule, Palace.reject_rule, cli rules confirm, cli rules reject
    POST /api/rules/{id}/confirm, POST /api/rules/{id}/reject
    mcp delete_drawers
    mcp delete_drawer, mcp update_drawer, POST /api/drawers/{id}/edit, POST /api/drawers/{id}/pin
    POST /api/drawers/{id}/unpin, POST /api/drawers/{id}/forget""")

# What was forgotten or edited away stays in the history, which these show, as `known_at` does.
READS_THE_PAST = _names("""
    Palace.history, Palace.diff, Palace.undo, Palace.purge, Palace.drawer, Palace.log
    cli history, cli diff, cli undo, cli purge, cli show, cli log
    mcp history, mcp undo, mcp get_observations, mcp get_drawer, mcp get_drawers
    GET /api/drawers/{id}, GET /api/drawers/{id}/history, GET /api/operations
    POST /api/operations/{id}/undo""")


class Parameter(NamedTuple):
    name: str
    type: str
    """As it prints, such as `list[str]`."""
    is_required: bool


class Reply(NamedTuple):
    text: str
    """With errors and notices."""
    is_refusal: bool = False


class Reader(NamedTuple):
    surface: str
    name: str
    parameters: list[Parameter]
    call: Callable[..., Reply]
    """Takes a `Caller` and the arguments."""


class Caller(NamedTuple):
    """The process is in the folder that the call is made from."""

    cli: Callable
    folder: str


@cache
def readers():
    listed = [*_methods(Palace), *_methods(KnowledgeGraph), *_commands(build_app()), *_tools()]
    return [*listed, *_routes(), *_hooks()]


def _methods(kind):
    for name, member in inspect.getmembers(kind):
        if not name.startswith("_"):
            declared = inspect.signature(member).parameters if inspect.isfunction(member) else {}
            parameters = [
                Parameter(given.name, str(given.annotation), given.default is given.empty)
                for given in list(declared.values())[1:]
            ]
            call = partial(_call_method, kind, name)
            yield Reader("python", f"{kind.__name__}.{name}", parameters, call)


def _call_method(kind, name, caller, arguments):
    notices = []
    with Palace(notify=notices.append) as palace:
        try:
            result = getattr(palace if kind is Palace else palace.graph, name)
            result = result(**arguments) if callable(result) else result
        except PalaceError as error:
            return Reply(f"{error} {notices}", is_refusal=True)
        return Reply(f"{result!r} {result} {getattr(result, '__dict__', '')} {notices}")


def _commands(group, words=()):
    for word, command in getattr(group, "commands", {}).items():
        parameters = [
            Parameter(given.name, _type_of_option(given), given.required)
            for given in command.params
            if "--palace" not in given.opts and given.expose_value
        ]
        call = partial(_call_command, (*words, word), command)
        yield Reader("cli", " ".join(["cli", *words, word]), parameters, call)
        yield from _commands(command, (*words, word))


def _type_of_option(option):
    is_list = option.multiple or option.nargs == -1
    return "list" if is_list else str(option.type_descriptor.annotation)


def _call_command(words, command, caller, arguments):
    line = list(words)
    for option in command.params:
        value = arguments.get(option.name, False)
        for item in value if isinstance(value, list) else [value]:
            flag = [] if option.param_type_name == "argument" else option.opts[:1]
            line += [] if item is False else flag if item is True else [*flag, item]
    outcome = caller.cli(*line)
    # A command that finds fault with the palace, as `doctor` may, has answered all the same.
    return Reply(outcome.out + outcome.err, is_refusal=outcome.code != 0 and not outcome.out)


def _declared(parameters):
    return [Parameter(given.name, str(given.type), given.is_required) for given in parameters]


def _tools():
    seen = set()
    for toolset in (Toolset(Offer(name)) for name in SETS):
        for tool in toolset.tools.values():
            if tool.function not in seen:
                seen.add(tool.function)
                name = f"mcp {tool.name.removeprefix('mempalace_')}"
                call = partial(_call_tool, toolset, tool.name)
                yield Reader("mcp", name, _declared(tool.parameters), call)


def _call_tool(toolset, name, caller, arguments):
    notices = []
    with Palace(notify=to_caller(notices.append)) as palace:
        result = toolset.call(lambda: palace, name, arguments)
    return Reply("\n".join([*result.texts, *notices]), result.is_error)


def _api(resident):
    digest = settings_digest(resident.config)
    address = Address(pid=0, port=0, token="token", version=VERSION, settings=digest)
    return Api(resident, address, Activity(), stop=lambda reason: None).app


def _routes():
    with closing(ResidentPalace(None, print)) as resident:
        routes = _api(resident)._app.routes
    for route in routes:
        if not route.path.startswith("/viewer/"):  # The package's own files.
            name = f"{'POST' if 'POST' in (route.methods or ()) else 'GET'} {route.path}"
            parameters = _declared(parameters_of(ROUTES[name])) if name in ROUTES else []
            yield Reader("http", name, parameters, partial(_call_route, *name.split()))


def _call_route(method, path, caller, arguments):
    rest = dict(arguments)
    path = re.sub(r"\{(\w+)\}", lambda match: rest.pop(match[1]), path)

    async def request(app):
        async with httpx2.AsyncClient(
            transport=httpx2.ASGITransport(app), headers={"Authorization": "Bearer token"}
        ) as client:
            given = {"params" if method == "GET" else "json": rest}
            return await client.request(method, f"http://127.0.0.1{path}", **given)

    notices = []
    with closing(ResidentPalace(None, notices.append)) as resident:
        resident.open()
        response = asyncio.run(request(_api(resident)))
    return Reply(f"{response.text} {notices}", is_refusal=not response.is_success)


def _hooks():
    """The answers to the other events are checked as the sessions fire them."""
    parameters = [Parameter("session", "str", True), Parameter("start_source", "str", True)]
    for event, kind in claude_code.EVENTS.items():
        if kind == "start":
            yield Reader("hook", f"hook {event}", parameters, partial(_call_hook, event))


def _call_hook(event, caller, arguments):
    data = {"session_id": arguments["session"], "source": arguments["start_source"]}
    return Reply(run(["claude-code", event], json.dumps({**data, "cwd": caller.folder}).encode()))


# Whatever else is drawn, these keep a call from writing or downloading. None leaves it out.
_FIXED = {"dry_run": True} | dict.fromkeys(
    "apply fix process remove rerank wait progress plan spare now until backup".split()
)
_FIXED_FOR = {"cli identity": {"text": None}, "cli watch": {"path": None}}

_POOL_OF_NAME = {
    name: pool
    for pool, names in {
        "ids": "old new id ids anchor drawer_id drawer_ids",
        "wings": "wing wing_a wing_b project",
        "rooms": "room start_room",
        "halls": "hall",
        "types": "type obs_type",
        "sessions": "session sessions",
        "sources": "source file source_file",
        "targets": "target",
        "entities": "entity name",
        "predicates": "predicate",
        "agents": "agent agent_name",
        "operations": "operation",
        "actions": "action",
        "events": "known_at first",
        "earlier": "since dateStart",
        "later": "before as_of dateEnd",
        "folders": "path folder",
        "remotes": "remote",
        "new files": "into",
        "settings": "key",
        "starts": "start_source",
    }.items()
    for name in names.split()
}
_POOL_FOR = {
    ("POST /api/operations/{id}/undo", "id"): "operations",
    **{(name, "id"): "sessions" for name in ("Palace.session", "cli session", "mcp session")},
    **{(f"GET /api/sessions/{{id}}{end}", "id"): "sessions" for end in ("", "/timeline")},
    **{(f"Palace.{name}", "path"): "new files" for name in ("backup", "export")},
    ("cli backup", "file"): "new files",
    ("cli export", "path"): "new files",
    ("Palace.restore", "path"): "backups",
    ("cli restore", "file"): "backups",
    **{(name, "last"): "events" for name in ("Palace.diff", "cli diff")},
}
_CHOICES = {
    "mode": ["projects", "convos"],
    "extract": ["general"],
    "candidate_strategy": ["union"],
    "direction": ["both", "outgoing", "incoming"],
    "format": ["mermaid", "dot", "events", "markdown"],
    "offset": [0, 1],
    "page": [1, 2],
    "after": [1, 3],
}


def arguments_for(reader, pools, chance, eagerness):
    """Arguments drawn by name, or else by type. `eagerness` is the chance of an optional one."""
    fixed = _FIXED | _FIXED_FOR.get(reader.name, {})
    arguments = {}
    for name, kind, is_required in reader.parameters:
        if name in fixed:
            value = fixed[name]
        elif is_required or chance.random() < (0.5 if "bool" in kind else eagerness):
            value = chance.choice(_pool(reader, name, kind, pools) or ["none"])
        else:
            continue
        if value is not None:
            arguments[name] = [value] if re.match(r"list|.*Sequence", kind) else value
    return arguments


def _pool(reader, name, kind, pools):
    if pool := _POOL_FOR.get((reader.name, name)):
        return pools[pool]
    if name in _CHOICES:
        return _CHOICES[name]
    if "bool" in kind:
        return [True]
    if re.search(r"\bint(eger)?\b", kind) and "str" not in kind:
        return [2000] if name == "budget" else [3, 20]
    if "float" in kind:
        return [0.1, 0.9]
    return pools[_POOL_OF_NAME.get(name, "words")]
