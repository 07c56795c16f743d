"""Texts that the embedder will not take."""

import pytest

from palacelog import ModelError, Palace
from tests.stand_in import Refusal, standing_in


@pytest.fixture
def server(configure):
    def answer(request):
        texts = request.body["input"]
        if any(map(server.refuses, texts)):
            raise Refusal(400)
        return {"data": [{"embedding": [len(text), text.count("e"), 1]} for text in texts]}

    with standing_in(answer) as server:
        server.refuses = lambda text: "poison" in text
        configure(embedding_model=f"{server.url}/v1#any")
        yield server


def save_among_others(palace, text):
    texts = [f"Note {number} on pears" for number in range(40)]
    return [palace.save(one).id for one in (*texts[:7], text, *texts[7:])][7]


def test_one_refused_text_is_named_and_holds_up_no_other(server, cli):
    with Palace() as palace:
        id = save_among_others(palace, "The poison quince")
        waited = cli("wait")
        assert waited.code == 0 and id in waited.err and "poison" not in waited.err
        assert len(server.requests) < 25
        assert not any(palace.status().lag.values()) and palace.verify().ok
        assert palace.search("quince")[0].id == id
        assert all(hit.similarity for hit in palace.search("pears", limit=40) if hit.id != id)
        assert id in cli("doctor").out
        palace.rebuild()
        assert id in cli("doctor").out and palace.verify().ok

        server.refuses = lambda text: False
        assert id not in cli("wait").err + cli("doctor").out
        assert palace.search("quince")[0].similarity and palace.verify().ok


def test_a_refused_text_that_is_forgotten_is_no_longer_named(server, cli):
    id = cli("save", "The poison quince", "--json").json["id"]
    assert id in cli("wait").err and cli("verify").code == 0
    cli("forget", id, "--yes")
    assert id not in cli("wait").err + cli("doctor").out


def test_an_embedder_that_refuses_everything_is_an_outage(server, cli):
    server.refuses = lambda text: len(text) > 1
    with Palace() as palace:
        save_among_others(palace, "A quince")
        with pytest.raises(ModelError, match="400"):
            palace.wait()
        assert len(server.requests) == 3
        assert palace.status().lag["vectors"] and "refuses" not in cli("doctor").out
