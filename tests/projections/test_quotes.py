"""Only what is worth keeping is quoted, and every quote that a release showed still resolves."""

import pytest

from palacelog.errors import NotFoundError
from palacelog.layout import Layout
from palacelog.projections import analyses
from palacelog.projections.drawers import model
from palacelog.text.names import make_id
from tests.support import lines, write

KEPT = "We chose SQLite because it needs no server."
WEAK = "All 12 tests pass."
PASTED = "We decided to water the orchard at night."


@pytest.fixture
def exchange(palace, tmp_path):
    said = [{"role": "user", "text": KEPT}, {"role": "assistant", "text": WEAK}]
    palace.mine(write(tmp_path, {"a.jsonl": lines(said)}), mode="convos", extract="general")
    return next(drawer for drawer in palace.drawers() if drawer.kind == "exchange")


def quotes(palace):
    return {drawer.text for drawer in palace.drawers() if drawer.kind == "quote"}


def test_a_weak_quote_is_not_shown_but_its_id_resolves(palace, exchange):
    weak = palace.drawer(make_id("quote", exchange.id, WEAK))

    assert quotes(palace) == {KEPT}
    assert (weak.text, weak.cites, weak.live) == (WEAK, exchange.id, False)


def test_a_weak_quote_is_forgotten_with_its_drawer(palace, exchange):
    palace.forget(exchange.id)

    with pytest.raises(NotFoundError, match="forgotten"):
        palace.drawer(make_id("quote", exchange.id, WEAK))


def test_a_weak_quote_that_was_pinned_under_an_earlier_release_stays(palace, exchange, monkeypatch):
    find = model.find_statements
    with monkeypatch.context() as earlier:
        earlier.setattr(
            model,
            "find_statements",
            lambda text, **voice: [s._replace(is_quotable=True) for s in find(text, **voice)],
        )
        analyses.erase(Layout(palace.path))  # The cache cannot tell that the code was patched.
        palace.rebuild("drawers")
        palace.pin(make_id("quote", exchange.id, WEAK))

    analyses.erase(Layout(palace.path))
    palace.rebuild("drawers")

    assert quotes(palace) == {KEPT, WEAK}


def test_a_quote_of_an_approved_plan_is_not_shown_but_its_id_resolves(palace, session):
    session.is_hooked = False
    session.turn(f"Implement the following plan:\n\n# Plan: Night watering\n\n{PASTED}", "Done.")
    palace.mine(session.transcript, mode="convos", extract="general")
    (exchange,) = palace.drawers()

    assert palace.drawer(make_id("quote", exchange.id, PASTED)).text == PASTED
