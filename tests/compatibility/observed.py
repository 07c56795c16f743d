"""The part of the public surface that shows only in use. Each function yields (item, traits)."""

import json
import re
import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import httpx2

from palacelog.mcp.endpoint import Offer
from palacelog.mcp.toolset import Toolset
from tests.compatibility.declared import properties
from tests.mcp.clients import over_http
from tests.sources.stores import store_samples
from tests.support import EXAMPLES, lines, write

# The objects whose keys are data, such as the names of wings. Their keys are listed as `*`.
_MAPS = re.compile(
    r"(\.(activity|elsewhere|failed|halls|ignored|imported|lag|last_captures|moments|removed|rooms"
    r"|rooms_per_wing|settings_skipped|signals|skipped|taxonomy|taxonomy\.\*|types|unknown_types"
    r"|wings|wings_sent|written)|(list-wings|list-rooms|/api/wings) \$)$"
)

# Run in this order, each with --json. One that begins with `!` is run only for its effect.
_COMMANDS = """
init project --yes
mine project --wing orchard --room deploys
mine {examples}/chats --mode convos --wing orchard
save "Quinces ripen in October." --wing garden --room deploys
identity "I keep the orchard."
identity
diary write reviewer "Read the retries." --wing orchard
kg add Maya assigned_to auth-migration --from 2026-01-15
kg add Kai uses REST --from 2026-01-01
kg supersede Kai uses REST GraphQL --at 2026-02-01
kg invalidate Kai uses GraphQL --ended 2026-03-01
tunnels add orchard deploys garden general --label harvest
import mempalace mempalace
import claude-mem claude-mem
edit {note} "Plums ripen in August."
move {note} --room fruit
pin {note}
unpin {note}
queue --process
queue
!wait
search GraphQL --explain
search retry --type observation
show {turn}
wake-up --wing orchard
recall --wing orchard
context --wing orchard
doctor
split chats --output-dir pieces
sessions
summarize --dry-run
session s9
why retry.py
timeline {turn}
tree
closet orchard
traverse deploys
drawers
list-wings
list-rooms
compress --wing orchard
compress --spec
agents
diary read reviewer
tunnels
tunnels stats
kg query Maya
kg relationship assigned_to
kg timeline
kg stats
kg export
config
config show
config get feeds
config check
feeds
feeds list
feeds post
log
history {note}
!forget {spare} --yes
diff {filled}
undo --dry-run
sync --dry-run
watch project
watch
!watch project --remove
replicate remote
replicate remote --apply
!remote add shared remote
remote list
status
replicate
!remote remove shared
backup backup.zip
export events.jsonl
export markdown --format markdown
--palace restored restore backup.zip --dry-run
--palace restored restore backup.zip --no-wait
--palace imported import events events.jsonl --no-wait
--palace restored forget {note} --dry-run
--palace restored forget {note} --yes
--palace restored purge {note} --dry-run
--palace restored purge {note} --yes
--palace imported recover recovered --no-wait
maintain
verify
"""
_WORKER_COMMANDS = """
worker start
worker restart
worker status
"""


def _keys(name, value):
    if isinstance(value, list):
        yield f"{name}[]", set()
        for element in value:
            yield from _keys(f"{name}[]", element)
    elif isinstance(value, dict):
        for key, inner in value.items():
            path = f"{name}.{'*' if _MAPS.search(name) else key}"
            yield path, set()
            yield from _keys(path, inner)


def _result(owner, value):
    """The keys of some JSON as paths, such as `$.hits[].id`."""
    yield f"{owner} $", set()
    yield from _keys(f"{owner} $", value)


def fill(palace, folder):
    """Make what the commands read, and return the values that they name."""
    note = palace.save("Plums ripen in July.", wing="garden").id
    spare = palace.save("A medlar to forget.", wing="garden").id
    said = ({"session": name, "id": name, "text": f"This is {name}."} for name in ("one", "two"))
    write(
        folder,
        {
            "project/deploys.md": "Releases go out on Tuesdays, once the tests have passed.",
            "project/picture.png": b"\x89PNG\0",
            "remote/.keep": "",
            "chats/all.txt": lines(said),
            "chats/one.txt": "Nothing to split.",
        },
    )
    store_samples.exact(folder / "mempalace", [store_samples.drawer("d1", "An old plum.")])
    store_samples.claude_mem(folder / "claude-mem", [store_samples.observation(1, "Oiled it")])
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "/srv/orchard/retry.py"}}
    test = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
    for event, fields in (
        ("UserPromptSubmit", {"prompt": "Fix the retry."}),
        ("PostToolUse", edit | {"tool_use_id": "t1"}),
        ("PostToolUse", test | {"tool_use_id": "t2"}),
        ("Stop", {"last_assistant_message": "The retry now backs off."}),
    ):
        call = {"hook_event_name": event, "session_id": "s9", "cwd": "/srv/orchard", **fields}
        hook = [sys.executable, "-m", "palacelog.hooks", "claude-code"]
        subprocess.check_output(hook, input=json.dumps(call).encode())
    turn = next(drawer.id for drawer in palace.drawers() if drawer.work)
    ids = {"note": note, "spare": spare, "turn": turn}
    return ids | {"filled": palace.status().events, "examples": shlex.quote(str(EXAMPLES))}


def commands(cli, values, declared, script=_COMMANDS):
    for line in script.format(**values).strip().splitlines():
        words = shlex.split(line.removeprefix("!"))
        is_silent = line.startswith("!")
        outcome = cli(*words) if is_silent else cli(*words, "--json")
        may_fail = line == "doctor"  # A scratch home has no assistant.
        assert outcome.code == 0 or (may_fail and outcome.code == 1), f"{line}: {outcome.err}"
        if not is_silent:
            words = words[2:] if words[0] == "--palace" else words
            names = (" ".join(words[:count]) for count in (1, 2))
            *_, name = takewhile(lambda name: f"cli palacelog {name}" in declared, names)
            yield from _result(f"json {name}", outcome.json)


def hosts(cli):
    refusal = cli("install", "--ide", "none-such", "--dry-run").err
    for name in re.search(r"one of ([a-z, -]+)", refusal)[1].split(", "):
        yield f"host {name}", set()


def worker(cli, palace, values, declared):
    """The commands of the worker, and what it serves."""
    try:
        yield from commands(cli, values, declared, _WORKER_COMMANDS)
        address, where = cli("mcp", "--http").out.splitlines()
        url, token = address.removeprefix("URL: "), Path(where.partition(" in ")[2]).read_text()
        for name in ("all", "core", "mempalace"):
            with over_http(f"{url}?tools={name}", token) as client:
                yield from _tools(f"mcp {name}", client, palace, values)
        yield f"http POST {httpx2.URL(url).path}", set()
        options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False}
        with httpx2.Client(base_url=httpx2.URL(url).join("/"), timeout=120, **options) as http:
            yield from _routes(http, palace, values, declared)
    finally:
        cli("worker", "stop")


def _tools(owner, client, palace, values):
    fact = {"subject": owner, "predicate": "uses"}
    palace.save("Pears go to the cellar.", wing="cellar", room="crates")
    tunnel = {"source_wing": "garden", "source_room": "deploys"}
    tunnel |= {"target_wing": "cellar", "target_room": "crates"}
    arguments = {
        "search": {"query": "GraphQL"},
        "timeline": {"anchor": values["turn"]},
        "session": {"id": "s9"},
        "why": {"target": "retry.py"},
        "get_observations": {"ids": [values["turn"]]},
        "check_duplicate": {"content": "Quinces ripen in October."},
        "add_drawer": {"content": f"Filed by {owner}.", "wing": "garden", "room": "fruit"},
        "delete_drawer": {"drawer_id": palace.save(f"For {owner} to delete.", wing="garden").id},
        "update_drawer": {"drawer_id": values["note"], "content": "Plums ripen in September."},
        "history": {"drawer_id": values["note"]},
        "get_drawer": {"drawer_id": values["note"]},
        "get_drawers": {"drawer_ids": [values["note"]]},
        "delete_drawers": {"drawer_ids": [palace.save(f"Spare for {owner}.", wing="garden").id]},
        "handoff": {"topic": f"Handed off by {owner}."},
        "create_tunnel": tunnel,
        "delete_tunnel": {"tunnel_id": palace.add_tunnel(*tunnel.values())},
        "follow_tunnels": {"wing": "garden", "room": "deploys"},
        "undo": {"dry_run": True},
        "traverse": {"start_room": "deploys"},
        "kg_query": {"entity": "Maya"},
        "kg_add": fact | {"object": "REST", "valid_from": "2026-01-01"},
        "kg_invalidate": fact | {"object": "REST", "ended": "2026-02-01"},
        "kg_supersede": {
            "subject": "Maya",
            "predicate": "assigned_to",
            "old_object": "auth-migration",
            "new_object": "billing",
        },
        "diary_write": {"agent_name": "reviewer", "entry": f"Met {owner}."},
        "diary_read": {"agent_name": "reviewer"},
    }
    for name, tool in client.tools.items():
        yield from properties(f"{owner} {name}", tool.input_schema)
        for parameter in Toolset(Offer(owner.split()[1])).tools[name].parameters:
            if not parameter.is_listed:  # It is accepted all the same.
                unlisted = {"properties": {parameter.name: parameter.schema()}}
                yield from properties(f"{owner} {name}", unlisted)
        given = arguments.get(name.removeprefix("mempalace_"), {})
        if set(tool.input_schema.get("required", ())) <= set(given):
            text = client.text(name, **given)
            try:
                result = json.loads(text)
            except json.JSONDecodeError:
                yield f"{owner} {name} text", set()
            else:
                yield from _result(f"{owner} {name}", result)


def _routes(http, palace, values, declared):
    for path in ("/", "/stream"):
        with http.stream("GET", path) as response:
            if response.is_success:
                yield f"http GET {path}", set()
    yield "http GET /health", set()
    yield from _result("http GET /health", http.get("/health?challenge=1").json())
    arguments = {
        "/api/search": {"query": "Maya retry", "limit": 100},
        "/api/why": {"target": "retry.py"},
        "/api/news": {"after": 1, "limit": 100},
        "/api/drawers": {"limit": 100},
        "/api/context": {"wing": "orchard"},
        "/api/closet": {"wing": "orchard"},
        "/api/drawers/{id}/edit": {"text": "Plums ripen when they will."},
        "/api/operations/{id}/undo": {"dry_run": True},
    }
    for name in declared:
        if not (route := re.fullmatch(r"http (GET|POST) (\S+)", name)):
            continue
        method, path = route.groups()
        id = values["turn" if method == "GET" else "note"]
        if path.startswith("/api/operations/"):
            id = palace.log(1)[0].operation
        if path.startswith("/api/sessions/"):
            id = "s9"
        given = {"params" if method == "GET" else "json": arguments.get(path, {})}
        response = http.request(method, path.replace("{id}", id), **given)
        if response.is_success:
            yield from _result(name, response.json())
