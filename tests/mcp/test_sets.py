import json
import re

import pytest

from palacelog.text.labels import without_framed
from tests.mcp.clients import over_stdio

FACT = {"subject": "{own}", "predicate": "uses", "object": "Redis"}

# In an order in which each call can succeed: the arguments, and MemPalace's keys of the result.
CALLS = {
    "add_drawer": (
        {"wing": "{own}", "room": "api", "content": "{own} pages by cursor", "added_by": "me"},
        "success drawer_id wing room",
    ),
    "handoff": ({"topic": "Paging in {own}", "open_steps": "Add an index"}, None),
    "status": ({}, "total_drawers wings rooms protocol aaak_dialect"),
    "list_wings": ({}, "wings"),
    "list_rooms": ({"wing": "{own}"}, "wing rooms"),
    "get_taxonomy": ({}, "taxonomy"),
    "get_aaak_spec": ({}, "aaak_spec"),
    "search": ({"query": "cursor", "wing": "{own}"}, "query filters results"),
    "timeline": ({"anchor": "{id}"}, None),
    "get_observations": ({"ids": "{id}"}, None),
    "wake_up": ({"wing": "{own}"}, None),
    "recall": ({"wing": "{own}", "room": "api"}, None),
    "check_duplicate": ({"content": "{own} pages by cursor"}, "is_duplicate matches"),
    "traverse": ({"start_room": "api"}, "room wings halls count hop connected_via"),
    "find_tunnels": ({"wing_a": "{own}", "wing_b": "orchard"}, "room wings halls count recent"),
    "graph_stats": ({}, "total_rooms tunnel_rooms total_edges rooms_per_wing top_tunnels"),
    "kg_add": ({**FACT, "source_closet": "{id}"}, "success triple_id fact"),
    "kg_query": ({"entity": "{own}"}, "entity as_of facts count"),
    "kg_timeline": ({"entity": "{own}"}, "entity timeline count"),
    "kg_stats": ({}, "entities triples current_facts expired_facts relationship_types"),
    "kg_invalidate": (FACT, "success fact ended"),
    "diary_write": (
        {"agent_name": "{own}", "entry": "Reviewed paging"},
        "success entry_id agent topic timestamp",
    ),
    "diary_read": ({"agent_name": "{own}"}, "agent entries total showing"),
    "list_agents": ({}, None),
    "delete_drawer": ({"drawer_id": "{id}"}, "success drawer_id"),
}
WRITING = {"add_drawer", "kg_add", "diary_write", "handoff"}
DESTRUCTIVE = {"delete_drawer", "kg_invalidate", "kg_supersede", "update_drawer", "undo"}
CORE = {"status", "search", "timeline", "get_observations", "wake_up", "add_drawer", "handoff"}
CLASSIC = [name for name, (_, keys) in CALLS.items() if keys]
LATER = """kg_supersede get_drawer get_drawers list_drawers update_drawer delete_drawers
    create_tunnel list_tunnels delete_tunnel follow_tunnels""".split()
NAMES = {
    "all": {*CALLS, "kg_supersede", "update_drawer", "history", "undo"},
    "core": CORE,
    "mempalace": {f"mempalace_{name}" for name in (*CLASSIC, *LATER)},
}


@pytest.mark.parametrize("tools", NAMES)
@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.slow
def test_every_tool_of_a_set_answers(connect, transport, tools):
    client, values = connect(transport, tools), {"own": f"{transport}-{tools}"}
    prefix = "mempalace_" if tools == "mempalace" else ""
    assert set(client.tools) >= NAMES[tools]
    assert tools == "all" or set(client.tools) == NAMES[tools]

    for name, (given, keys) in CALLS.items():
        if prefix + name not in client.tools:
            continue
        text = client.text(prefix + name, **{k: v.format(**values) for k, v in given.items()})
        if name == "add_drawer":
            values["id"] = json.loads(text)["drawer_id"]
        if name in ("search", "timeline", "get_observations", "recall", "check_duplicate"):
            assert "pages by cursor" in text
            assert "pages by cursor" not in without_framed(text)
        if keys and (prefix or name != "search"):
            result = json.loads(text)
            assert set(result[0] if isinstance(result, list) else result) >= set(keys.split())


def test_mempalace_search_and_saving_keep_their_arguments_and_keys(classic):
    (hit, *_) = classic.json("mempalace_search", query="RabbitMQ", wing="orchard")["results"]

    assert set(hit) >= {"drawer_id", "text", "wing", "room", "source_file", "similarity"}
    assert "RabbitMQ, since the spring." in hit["text"]
    assert classic.tools["mempalace_search"].input_schema["properties"]["limit"]["default"] == 5
    required = classic.tools["mempalace_add_drawer"].input_schema["required"]
    assert required == ["wing", "room", "content"]


def test_annotations_tell_reading_from_adding_and_from_hiding(server):
    for name in NAMES["all"]:
        hints = server.tools[name].annotations
        assert hints.read_only_hint is (name not in WRITING | DESTRUCTIVE), name
        assert hints.read_only_hint or hints.destructive_hint is (name in DESTRUCTIVE), name
        assert hints.open_world_hint is False


@pytest.mark.parametrize("tools", NAMES)
def test_the_listing_fits_the_hosts_and_names_only_tools_that_are_there(connect, tools):
    client = connect("stdio", tools)
    listing = [tool.model_dump(by_alias=True, exclude_none=True) for tool in client.tools.values()]

    assert len(json.dumps({"tools": listing}).encode()) < 14_000
    for text in (client.instructions, *(tool.description for tool in client.tools.values())):
        assert 0 < len(text.encode()) < 2000
        assert set(re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", text)) <= set(client.tools)


def test_status_and_the_instructions_teach_the_protocol(server):
    status = server.json("status")

    assert status["wings"]["orchard"] == 3
    assert status["problems"] == []
    assert status["protocol"] in server.instructions
    for words in ("before you answer", "without a wing first", "verbatim", "repository holds"):
        assert words in status["protocol"]
    assert "AAAK" in server.instructions
    assert status["aaak_dialect"] == server.json("get_aaak_spec")["aaak_spec"]


def test_a_read_only_server_neither_lists_nor_runs_what_writes(shared):
    with over_stdio(shared, "--read-only", module=["palacelog.mcp"], mode="auto") as client:
        assert set(client.tools) >= NAMES["all"] - WRITING - DESTRUCTIVE
        assert all(tool.annotations.read_only_hint for tool in client.tools.values())
        assert "read-only" in client.error("add_drawer", content="x", wing="refused")
        assert "refused" not in client.json("list_wings")["wings"]
        assert "add_drawer" not in client.instructions
