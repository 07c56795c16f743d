import pytest

from palacelog import NotFoundError
from tests.support import EXAMPLES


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
    palace.save("Pears are late.", wing="shop")
    with pytest.raises(NotFoundError, match="no drawer"):
        palace.closet("shop", session=drawer.session)
