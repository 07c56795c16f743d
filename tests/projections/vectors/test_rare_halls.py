"""A hall with few of a palace's drawers is searched without Chroma's filter, which is slow."""

import pytest

from palacelog.projections import keywords
from palacelog.projections.scope import EVERYTHING
from palacelog.projections.vectors import queries
from tests.support import many_messages, prose

ADVICE = EVERYTHING._replace(hall="hall_advice")


@pytest.fixture
def runtime(palace, tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "_MAX_SCANNED", 0)
    monkeypatch.setattr(queries, "_FILTERED_PER_VECTOR", 1)
    monkeypatch.setattr(queries, "chroma_filter", lambda _: pytest.fail("Chroma had to filter"))
    palace.mine(many_messages(tmp_path / "chats", 130), mode="convos")
    for number in range(2):
        palace.save(f"Label the crates {prose(900 + number, 6)}", hall="advice")
    palace.save("Label the crates in the yard.", hall="events")
    palace.wait()
    return palace._services.runtime


def test_a_rare_hall_is_scanned_or_found_by_a_wider_search(runtime, monkeypatch):
    vector = runtime.embedder().embed_query(" ".join(prose(n, 6) for n in range(40)))
    index, asked = runtime.index.nearest, []
    monkeypatch.setattr(runtime.index, "nearest", lambda *a: asked.append(a[1]) or index(*a))

    scanned = runtime.vector_queries.nearest(vector, ADVICE, 10)
    assert (len(scanned), asked) == (2, [])

    monkeypatch.setattr(queries, "_MAX_IN_MEMORY", 1)
    widened = runtime.vector_queries.nearest(vector, ADVICE, 10)
    assert asked == [30, 120]
    assert set() < set(widened) <= set(scanned)


def test_a_hall_gives_the_same_keyword_scores_whatever_its_size(runtime, monkeypatch):
    def scores():
        return runtime.views.read(lambda views: keywords.best_passages(views, "crates", ADVICE, 9))

    listed = scores()
    monkeypatch.setattr(keywords, "_MAX_LISTED", 0)
    assert len(listed) == 2
    assert scores() == listed
