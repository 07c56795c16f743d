"""A session's start gives the last briefing, unless something was withdrawn since."""

import subprocess
import sys
from itertools import count

import pytest

from palacelog.hooks import slow_path
from tests.hook_support import HOOK, Session
from tests.support import git, repository

OLD, NEW = "We decided to use Postgres for orders.", "We decided to host the shop in Lisbon."


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "orchard", {"cart.py": ""}, "https://example.com/a/orchard.git")


@pytest.fixture
def start(project, tmp_path):
    numbers = count()
    return lambda: Session(tmp_path, f"new{next(numbers)}", project).context()


@pytest.fixture
def saved(palace, start):
    saved = palace.save(OLD, wing="orchard")
    assert "Postgres" in start()
    return saved


def test_just_after_a_write_the_last_one_is_given_without_a_projection(
    palace, saved, project, tmp_path
):
    palace.save(NEW, wing="orchard")
    session = Session(tmp_path, cwd=project)
    session.turn("Add a cart page to the shop", "Added the cart page.", "cart.py")
    command = [sys.executable, "-X", "importtime", *HOOK[1:], "claude-code"]
    done = subprocess.run(command, input=session.data("SessionStart"), capture_output=True)
    assert b"Postgres" in done.stdout
    assert b"sqlalchemy" not in done.stderr


def test_without_a_worker_the_next_reply_has_it_refreshed(palace, saved, start, project, tmp_path):
    palace.save(NEW, wing="orchard")
    assert "Lisbon" not in start()
    Session(tmp_path, cwd=project).turn("Good morning", "Good morning.")
    assert "Lisbon" in start()


def test_one_that_nobody_refreshes_is_not_given_for_long(palace, saved, start, monkeypatch):
    palace.save(NEW, wing="orchard")
    monkeypatch.setattr(slow_path, "_MAX_SECONDS_BEHIND", 0)
    assert "Lisbon" in start()


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda palace, id: palace.forget(id),
        lambda palace, id: palace.purge(id),
        lambda palace, id: palace.undo(),
        lambda palace, id: palace.supersede(id, text="We decided to keep orders in SQLite."),
        lambda palace, id: palace.reject_rule(palace.rules("orchard")[0].id),
        lambda palace, id: palace.edit(id, NEW),
        lambda palace, id: palace.move(id, wing="elsewhere"),
    ],
    ids=["forget", "purge", "undo", "supersede", "reject", "edit", "move"],
)
def test_what_was_withdrawn_is_gone_at_once(palace, saved, start, withdraw):
    withdraw(palace, saved.id)
    palace.save("The van is washed on Fridays.", wing="orchard")
    assert "Postgres" not in start()


def test_a_correction_in_passing_is_not_waited_for(palace, saved, start):
    palace.save("We switched from Postgres to SQLite for orders.", wing="orchard")
    assert "SQLite" in start()


def test_an_exclusion_holds_at_once(saved, start, configure):
    configure(exclude_projects=["orchard"])
    assert start() == ""


def test_a_wing_that_became_another_projects_secret_is_not_told(palace, start, configure, tmp_path):
    palace.save(OLD, wing="orchard")
    configure(confidential_wings=["orchard"])
    assert "Postgres" in start()
    with type(palace)() as confidential:
        confidential.bind("orchard", repository(tmp_path / "vault", {"a.py": "a"}))
    assert "Postgres" not in start()


def test_a_branch_that_was_made_during_a_session_is_ready_for_the_next(
    palace, saved, start, project
):
    git(project, "switch", "-c", "coupons")
    palace.start_up("meadow")  # As the worker does, this refreshes all that is kept.
    palace.save(NEW, wing="orchard")
    assert "Postgres" in (briefing := start())
    assert "Lisbon" not in briefing


def test_each_branch_keeps_its_own(palace, saved, start, project):
    git(project, "switch", "-c", "coupons")
    palace.save(NEW, wing="orchard")
    assert "Lisbon" in start()
    palace.save("We decided to ship by bicycle.", wing="orchard")
    for branch in ("-", "coupons"):
        git(project, "switch", branch)
        assert "Lisbon" in (briefing := start())
        assert "bicycle" not in briefing
