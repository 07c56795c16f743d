import re

from tests.mcp.clients import ids_in


def test_a_note_is_saved_once_and_can_be_forgotten(server):
    note = {"wing": "notes", "room": "deploys", "content": "The tapir window is 16:00"}
    first = server.json("add_drawer", **note, source_file="chat.md")

    assert server.json("add_drawer", **note) == {**first, "reason": "already_exists"}
    (match, *_) = server.json("check_duplicate", content=note["content"])["matches"]
    assert (match["id"], match["similarity"]) == (first["drawer_id"], 1)

    assert server.json("delete_drawer", drawer_id=first["drawer_id"][:8])["success"]

    assert first["drawer_id"][:8] not in ids_in(server.text("search", query="tapir"))
    assert "forgotten" in server.error("get_observations", ids=first["drawer_id"])
    assert not server.json("check_duplicate", content=note["content"])["is_duplicate"]


def test_what_the_privacy_filter_takes_is_reported(server):
    saved = server.json("add_drawer", wing="notes", content="<private>plum</private>")

    assert (saved["success"], saved["reason"]) == (False, "all_private")
    assert "privacy filter" in saved["notices"][0]


def test_a_fact_is_superseded_and_keeps_its_history(server):
    fact = {"subject": "Maya", "predicate": "works_on"}
    added = server.json("kg_add", **fact, object="auth", valid_from="2026-01-15", source_closet="x")
    server.json("kg_supersede", **fact, old_object="auth", new_object="billing", at="2026-02-01")

    def objects(**arguments):
        return [fact["object"] for fact in server.json("kg_query", **arguments)["facts"]]

    assert "source_closet is left out" in added["notices"][0]
    assert objects(entity="maya") == ["billing"]
    assert objects(entity="maya", as_of="2026-01-20") == ["auth"]
    assert objects(entity="maya", direction="incoming") == []
    assert server.json("kg_timeline", entity="Maya")["count"] == 2
    assert "Fact: Maya works_on billing" in server.text("search", query="what does Maya do")


def test_a_diary_is_read_newest_first(server):
    for entry in ("first", "second", "third"):
        server.json("diary_write", agent_name="Reviewer", entry=entry)

    diary = server.json("diary_read", agent_name="reviewer", last_n=2)

    assert [entry["content"] for entry in diary["entries"]] == ["third", "second"]
    assert (diary["total"], diary["showing"]) == (3, 2)
    assert "Reviewer" in [agent["name"] for agent in server.json("list_agents")["agents"]]


def test_a_drawer_is_updated_and_the_update_is_found_in_its_history_and_undone(server):
    id = server.json("add_drawer", wing="notes", content="The okapi port is 8080")["drawer_id"]
    assert server.json("update_drawer", drawer_id=id, content="The okapi port is 9090")["success"]

    first, second = re.findall(r"operation (\w{8})", server.text("history", drawer_id=id))

    assert server.json("undo", operation=second)["changed"] == 1
    assert "8080" in server.text("get_observations", ids=id)
    assert server.json("undo", operation=first, dry_run=True)["applied"] is False
    assert not any("purge" in name for name in server.tools)
