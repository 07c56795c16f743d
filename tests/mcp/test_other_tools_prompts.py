"""What prompts that were written for MemPalace and claude-mem pass, through the SDK's client."""

import re
import subprocess

import pytest

from tests.mcp.clients import environment, over_stdio
from tests.sources.stores import store_samples as samples
from tests.support import PALACELOG

OATS = "drawer_old mill_wheel_0123456789abcdef01234567"
RYE = "drawer_barn_loft_aaaabbbbccccddddeeeeffff"
SPARE = [f"drawer_barn_loft_{digit * 24}" for digit in "123"]
CHAT = {"source_file": "/chats/monday.jsonl", "ingest_mode": "convos"}
FILE = {"source_file": "/code/barn/notes.md", "source_mtime": 1.0}


@pytest.fixture(scope="module")
def imported(tmp_path_factory, tiny):
    home = tmp_path_factory.mktemp("imported")
    env, barn = environment(home, tiny), {"wing": "barn", "room": "loft"}
    drawers = [
        samples.drawer(OATS, "Oats are ground on Mondays.", wing="old mill", **CHAT),
        samples.drawer(RYE, "Rye is ground on Fridays.", **barn, **FILE),
        *(
            samples.drawer(id, f"Sack {n} is spare.", **barn, filed_at=f"2024-01-0{n}T12:00:00Z")
            for n, id in enumerate(SPARE, 1)
        ),
    ]
    observations = [
        samples.observation(7, "Greased the axle"),
        samples.observation(1234, "Dressed the stones"),
        samples.observation(1235, "Swept the yard", project="yard"),
    ]
    for tool, store in {
        "mempalace": samples.chroma(home / "theirs", drawers),
        "claude-mem": samples.claude_mem(home / "theirs", observations),
    }.items():
        subprocess.run([*PALACELOG, "import", tool, store], env=env, check=True)
    return env


@pytest.fixture(scope="module")
def mempalace(imported):
    with over_stdio(imported, "--tools", "mempalace") as client:
        yield client


@pytest.fixture(scope="module")
def claude_mem(imported):
    with over_stdio(imported) as client:
        yield client


def found(client, **arguments):
    results = client.json("mempalace_search", query="ground", **arguments)["results"]
    return {hit["text"].split()[0] for hit in results}


def test_search_takes_its_later_arguments(mempalace):
    assert found(mempalace, context="We mill", candidate_strategy="union") >= {"Oats", "Rye"}
    assert found(mempalace, max_distance=0) == found(mempalace, max_distance=2)
    assert found(mempalace, max_distance=0.0001) == set()
    assert found(mempalace, source_file=FILE["source_file"]) == {"Rye"}
    assert found(mempalace, source_file="monday.jsonl") == {"Oats"}
    assert found(mempalace, source_file="/code/shed/notes.md") == set()
    assert "from 0 to 2" in mempalace.error("mempalace_search", query="ground", max_distance=3)


def test_every_tool_drops_wait_for_previous(mempalace, claude_mem):
    assert "barn" in mempalace.json("mempalace_list_wings", wait_for_previous=True)["wings"]
    assert "Rye" in claude_mem.text("search", query="rye", wait_for_previous=False)


def test_a_fact_cites_a_drawer_by_its_former_id(mempalace):
    fact = {"subject": "Rye", "predicate": "ground_on", "object": "Friday"}
    mempalace.json("mempalace_kg_add", **fact, source_drawer_id=RYE, source_file="notes.md")
    (stated,) = mempalace.json("mempalace_kg_query", entity="Rye")["facts"]
    assert stated["source"] == mempalace.json("mempalace_get_drawer", drawer_id=RYE)["drawer_id"]


def test_a_query_tells_active_from_historical_and_future_facts(mempalace):
    job = {"subject": "Ada", "predicate": "works_at"}
    mempalace.json("mempalace_kg_add", **job, object="Forge", valid_from="2020-01-01")
    change = {"old_object": "Forge", "new_object": "Mill", "at": "2022-01-01"}
    assert mempalace.json("mempalace_kg_supersede", **job, **change)["success"]
    trip = {"subject": "Ada", "predicate": "visits", "object": "Moon", "valid_from": "2999-01-01"}
    mempalace.json("mempalace_kg_add", **trip)

    def objects(**arguments):
        reply = mempalace.json("mempalace_kg_query", entity="Ada", **arguments)
        keys = ("active_facts", "historical_facts", "future_facts")
        assert reply["count"] == len(reply["facts"]) == sum(len(reply[key]) for key in keys)
        return [[fact["object"] for fact in reply[key]] for key in keys]

    assert objects() == [["Mill"], ["Forge"], ["Moon"]]
    assert objects(as_of="2021-01-01") == [["Forge"], [], []]
    assert objects(direction="outgoing") == objects() != objects(direction="incoming")


def test_a_diary_takes_content_and_is_read_by_wing(mempalace):
    def read(**arguments):
        reply = mempalace.json("mempalace_diary_read", agent_name="miller", **arguments)
        return [entry["content"] for entry in reply["entries"]], reply["total"]

    mempalace.json("mempalace_diary_write", agent_name="miller", content="Oiled it", wing="shed")
    mempalace.json("mempalace_diary_write", agent_name="miller", entry="Slept", content="Not this")
    assert read() == (["Slept", "Oiled it"], 2)
    assert read(wing="shed", last_n=1) == (["Oiled it"], 1)
    assert read(wing="nowhere") == ([], 0)


def test_drawers_are_read_listed_changed_and_deleted_by_their_former_ids(mempalace):
    oats = mempalace.json("mempalace_get_drawer", drawer_id=f"{OATS}_chunk_000001")
    assert (oats["content"], oats["wing"]) == ("Oats are ground on Mondays.", "old mill")
    assert oats["metadata"]["source_file"] == CHAT["source_file"]
    several = mempalace.json("mempalace_get_drawers", drawer_ids=[OATS, "drawer_a_b_abcdef", RYE])
    assert (several["count"], several["errors"]) == (3, 1)
    assert "no drawer was imported as" in several["results"][1]["error"]

    def listed(**arguments):
        reply = mempalace.json("mempalace_list_drawers", wing="barn", before="2025", **arguments)
        return [drawer["content_preview"] for drawer in reply["drawers"]], reply["total"]

    assert listed(limit=1, offset=1) == (["Sack 2 is spare."], 3)
    assert listed(since="2024-01-03") == (["Sack 3 is spare."], 1)
    mempalace.json("mempalace_update_drawer", drawer_id=SPARE[0], content="Sack 1 is torn.")
    gone = mempalace.json("mempalace_delete_drawers", drawer_ids=[*SPARE[1:], "nonsense"])
    assert (gone["deleted"], gone["errors"]) == (2, 1)
    assert listed() == (["Sack 1 is torn."], 1)
    assert "forgotten" in mempalace.error("mempalace_get_drawer", drawer_id=SPARE[1])


def test_tunnels_are_made_followed_and_removed(mempalace):
    ends = {"source_wing": "barn", "source_room": "loft"}
    ends |= {"target_wing": "old mill", "target_room": "wheel"}
    made = mempalace.json("mempalace_create_tunnel", **ends, label="grain", source_drawer_id=RYE)
    (tunnel,) = mempalace.json("mempalace_list_tunnels", wing="barn")
    assert (tunnel["id"], tunnel["label"]) == (made["id"], "grain")
    (way,) = mempalace.json("mempalace_follow_tunnels", wing="Old Mill", room="wheel")
    assert (way["connected_wing"], way["connected_room"]) == ("barn", "loft")
    assert mempalace.json("mempalace_delete_tunnel", tunnel_id=made["id"])["deleted"] == made["id"]
    assert mempalace.json("mempalace_list_tunnels") == []


def test_no_writing_tool_is_suggested_for_a_read(mempalace, claude_mem):
    names = "mempalace_read_drawer mempalace_kg_get get_drawer mempalace_get_drawer get_rule"
    for client in (mempalace, claude_mem):
        for name in set(names.split()) - set(client.tools):
            for suggested in re.findall(r"Did you mean '(\w+)'", client.error(name)):
                assert client.tools[suggested].annotations.read_only_hint, name
    assert "`--tools mempalace` has it" in claude_mem.error("mempalace_get_drawer")
    assert "Did you mean 'delete_drawer'" in claude_mem.error("delete_drawers")


def test_observations_are_fetched_by_their_numbers(claude_mem):
    def fetched(**arguments):
        text = claude_mem.text("get_observations", **arguments)
        return re.findall(r"^(\w+) the (?:axle|stones|yard)", text, re.MULTILINE)

    assert fetched(ids=[1234, "#7", "1235"]) == ["Dressed", "Greased", "Swept"]
    assert fetched(ids=[7, 1234, 1235], orderBy="date_desc", limit=2) == ["Swept", "Dressed"]
    assert fetched(ids=[1235, 1234, 7], orderBy="date_asc", project="mill") == [
        "Greased",
        "Dressed",
    ]
    assert re.search(r"^>.*Greased", claude_mem.text("timeline", anchor=7), re.MULTILINE)
    assert "Greased" in claude_mem.text("history", drawer_id=7)


def test_search_says_that_it_leaves_out_the_platform(claude_mem):
    text = claude_mem.text("search", query="axle", platformSource="codex", project="mill")
    assert "Greased the axle" in text
    assert "Notice: platformSource is left out" in text
