import pytest

from palacelog import NotFoundError, UsageError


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
