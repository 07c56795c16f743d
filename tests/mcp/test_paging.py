import json
import re

import pytest

from palacelog.mcp.rendering import encoded, pages, rendered
from palacelog.text.labels import count_tokens
from tests.mcp.clients import inside_frame
from tests.support import prose

HUGE = {
    "lines": "\n".join(prose(number, 12) for number in range(800)),
    "unbroken": "你好世界" * 5000,
}


def following(client, tool, **arguments):
    """Each page, fetched by the very call that the one before it gives."""
    while True:
        text = client.text(tool, **arguments)
        assert count_tokens(text) < 10_000
        assert len(text.encode()) < 40_000
        yield text
        call = json.loads(text).get("next_page", "") if text.startswith("{") else text
        if not (found := re.search(r"(\w+)\((\{.*\})\)\Z", call)):
            return
        tool, arguments = found[1], json.loads(found[2])


@pytest.mark.parametrize("kind", HUGE)
@pytest.mark.slow
def test_a_huge_drawer_comes_whole_over_several_pages(server, classic, kind):
    text = f"capybara {HUGE[kind]}"
    id = server.json("add_drawer", wing=f"huge-{kind}", content=text)["drawer_id"]

    as_text = list(following(server, "get_observations", ids=[id]))
    as_json = list(following(classic, "mempalace_search", query="capybara", wing=f"huge-{kind}"))

    assert len(as_text) > 2
    assert "".join(map(inside_frame, as_text)).partition("\n")[2] == text
    assert "".join(hit["text"] for page in as_json for hit in json.loads(page)["results"]) == text


def test_many_drawers_are_parted_between_drawers(server):
    notes = [prose(number, 1200) for number in range(5)]
    ids = [server.json("add_drawer", wing="many", content=note)["drawer_id"] for note in notes]

    found = list(following(server, "get_observations", ids=ids))

    assert len(found) > 1
    assert [sum(note in page for page in found) for note in notes] == [1] * 5


def test_nested_counts_are_shared_out_without_loss():
    taxonomy = {f"w{wing}": {f"r{n}": n for n in range(wing * 40)} for wing in range(8)}

    parts = pages({"taxonomy": taxonomy}, 400)

    joined = {}
    for part in parts:
        assert count_tokens(encoded(part)) <= 400
        for wing, rooms in part["taxonomy"].items():
            joined.setdefault(wing, {}).update(rooms)
    assert joined == taxonomy


def test_a_list_stays_valid_json_and_its_next_call_follows_it():
    rooms = [{"room": prose(number, 10)} for number in range(500)]

    first, note = rendered(rooms, ["Lagging."], 1, lambda page: f"traverse({page})")
    (last,) = rendered(rooms, [], 2, str)

    assert note == "Notice: Lagging.\nThis is page 1 of 2. Next: traverse(2)"
    assert json.loads(first) + json.loads(last) == rooms
