import json

import pytest

from palacelog import NotFoundError, UsageError
from tests.support import EXAMPLES, lines, texts, write


@pytest.fixture
def shaped(palace):
    places = ["shop/auth", "shop/cart", "shop/general", "app/Auth", "app/push", "kai/general"]
    for place in [*places, "kai/garden"]:
        palace.save(f"A note in {place}", *place.split("/"))
    return palace


def ends(tunnel):
    return [f"{end.wing}/{end.room}" for end in tunnel.ends]


def test_rooms_of_one_name_are_linked_but_general_is_not(shaped):
    assert [ends(one) for one in shaped.tunnels()] == [["app/auth", "shop/auth"]]
    assert shaped.tunnels(["shop", "kai"]) == []
    stats = shaped.graph_stats()
    assert (stats.total_rooms, stats.tunnel_rooms, stats.total_edges) == (5, 1, 1)


def test_a_made_tunnel_follows_a_rename_and_can_be_removed(shaped):
    id = shaped.add_tunnel("shop", "cart", "kai", "garden", "baskets")
    assert shaped.add_tunnel("kai", "Garden", "shop", "cart", "baskets") == id
    shaped.rename_wing("kai", "Kay")
    (tunnel,) = shaped.tunnels("kay")
    assert (ends(tunnel), tunnel.label) == (["Kay/garden", "shop/cart"], "baskets")
    shaped.remove_tunnel(id[:8])
    assert shaped.tunnels("kay") == []
    with pytest.raises(NotFoundError, match="no room 'gardn'"):
        shaped.add_tunnel("shop", "cart", "kay", "gardn")
    with pytest.raises(UsageError):
        shaped.add_tunnel("shop", "cart", "shop", "Cart")


def test_traverse_goes_breadth_first(shaped):
    def reached(hops):
        return [(step.hop, step.room, *step.wings) for step in shaped.traverse("push", hops)]

    assert reached(9) == [
        (0, "push", "app"),
        (1, "auth", "app", "shop"),
        (2, "cart", "shop"),
        (2, "general", "shop"),
    ]
    shaped.add_tunnel("shop", "cart", "kai", "garden")
    assert reached(3)[-1] == (3, "garden", "kai")
    with pytest.raises(NotFoundError, match="Did you mean 'push'"):
        shaped.traverse("psh")


def test_a_closet_quotes_its_drawers_and_follows_them(palace):
    palace.mine(EXAMPLES / "chats", mode="convos", wing="orchard")
    drawer = palace.search("switch from REST to GraphQL")[0]

    closets = [palace.closet("orchard", drawer.room), palace.closet(session=drawer.session)]

    for closet in [*closets, palace.closet(source=drawer.source)]:
        assert "GraphQL" in closet.entities
        assert drawer.short_id in closet.drawer_ids
        assert closet.topics
        assert closet.sentences
        assert all(one.text in palace.drawer(one.id).text for one in closet.sentences)
    palace.forget(drawer.id)
    assert drawer.short_id not in str(palace.closet(session=drawer.session))
    with pytest.raises(NotFoundError):
        palace.closet(session="none")


def test_a_long_diary_entry_reads_back_as_one(palace):
    long = "\n\n".join(f"Paragraph {n}. " * 40 for n in range(30))
    for entry in ("First.", long, "Third."):
        palace.write_diary("Reviewer", entry, topic="auth")
    palace.write_diary("architect", "Mine.")
    assert texts(palace.read_diary("reviewer", last=2)) == ["Third.", long]
    assert palace.search("paragraph", wing="reviewer")[0].kind == "diary"


def test_agents_come_from_files_and_from_diaries(cli, palace, home):
    write(
        home, {"agents/ops.json": '{"focus": "Deploys", "wing": "infra"}', "agents/bad.json": "{"}
    )
    palace.write_diary("Reviewer", "One.")
    assert cli("diary", "write", "ops", "Two.").code == 0

    listed = cli("agents", "--json")

    assert [(a["name"], a["wing"], a["description"], a["entries"]) for a in listed.json] == [
        ("ops", "infra", "Deploys", 1),
        ("Reviewer", "Reviewer", None, 1),
    ]
    assert "bad.json" in listed.err


def test_wing_config_routes_what_has_no_project(palace, home, tmp_path):
    wings = {"orchard": {"type": "project", "keywords": ["crate"]}}
    write(home, {"wing_config.json": json.dumps({"default_wing": "life", "wings": wings})})
    chats = {"a.jsonl": "The crate is late", "b.jsonl": "A poem, please"}
    files = {name: lines([{"text": text}]) for name, text in chats.items()}
    palace.mine(write(tmp_path, files), mode="convos")
    palace.save("Orchard ships on Friday")
    assert palace.wings() == {"life": 1, "orchard": 2}


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("tree", "  cart"),
        ("tunnels", "app/auth (1) <-> shop/auth (1)"),
        ("tunnels stats", "Rooms in shop"),
        ("traverse auth", "via shop"),
        ("closet shop cart", "shop/cart: 1 drawer"),
        ("recall --wing shop --room cart", "A note in shop/cart"),
        ("identity Atlas", "Atlas"),
        ("compress --spec", "AAAK"),
    ],
)
def test_each_command_has_text_and_json(shaped, cli, command, shown):
    assert shown in cli(*command.split()).out
    assert cli(*command.split(), "--json").json
