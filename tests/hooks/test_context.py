import json
import subprocess
import sys

from palacelog.text.labels import count_tokens
from tests.hook_support import HOOK, Session
from tests.support import git, repository, write


def test_a_new_session_is_told_the_identity_facts_and_last_work(palace, session, tmp_path):
    palace.set_identity("I am Atlas.")
    palace.save("I prefer small pull requests with one purpose.")
    session.turn("Add a cart page to the shop", "Added the cart page with its tests.", "cart.py")
    Session(tmp_path, "other", "/gone/bakery").turn("Fix the oven timer please", "Done.", "oven.py")
    (observation,) = palace.recent("orchard", type="observation")

    context = Session(tmp_path, "next").context()

    assert "I am Atlas.\nRules:\n- I prefer small" in context
    assert f"{observation.title} [{observation.short_id}]" in context
    assert "oven" not in context


def test_a_prepared_context_loads_no_projection_and_is_never_stale(palace, session):
    def started():
        command = [sys.executable, "-X", "importtime", *HOOK[1:], "claude-code"]
        done = subprocess.run(command, input=session.data("SessionStart"), capture_output=True)
        return done.stdout.decode(), b"sqlalchemy" in done.stderr

    saved = palace.save("We decided to use Postgres for orders.", wing="orchard")
    first, second = started(), started()
    palace.forget(saved.id)

    assert "Postgres" in first[0]
    assert second == (first[0], False)
    assert "Postgres" not in started()[0]


def test_a_prepared_context_is_not_given_on_another_branch(tmp_path):
    folder = repository(tmp_path / "shop", {"a.py": "a"})
    git(folder, "checkout", "-b", "cart")
    Session(tmp_path, "s1", folder).turn("Add a cart page", "Added the cart page.", "cart.py")
    assert "Work on cart," in Session(tmp_path, "s2", folder).context()
    git(folder, "checkout", "-b", "footer")
    assert "(on cart)" in Session(tmp_path, "s2", folder).context()


def test_after_a_compaction_the_sessions_own_thread_comes_back(session, tmp_path):
    session.turn("Migrate the orders table to Postgres", "Migrated it.", "orders.py")
    Session(tmp_path, "later").turn("Restyle the footer of the shop", "Done.", "footer.css")
    context = session.context("compact")
    assert "This session so far" in context
    assert "Migrate the orders" in context
    assert "footer" not in context


def test_many_long_rules_with_emoji_stay_valid_and_under_the_cap(palace, session, configure):
    for n in range(40):
        palace.add_rule(f"Always {' '.join(f'weigh{n}x{m}🍐' for m in range(18))}.", "orchard")
    session.prompt("broken \udc80 half")
    assert 600 < count_tokens(session.context()) <= 800

    configure(context_tokens=10_000)

    assert 16_000 < len(session.context().encode("utf-16-le")) < 20_000


def test_a_project_that_points_at_another_palace_gets_a_warning(session, tmp_path):
    server = {"command": "palacelog", "args": ["mcp", "--palace", str(tmp_path / "elsewhere")]}
    project = write(tmp_path / "app", {".mcp.json": json.dumps({"mcpServers": {"mem": server}})})
    assert "elsewhere" in Session(tmp_path, cwd=project).fire("SessionStart")["systemMessage"]
    assert "systemMessage" not in session.fire("SessionStart")


def test_a_prompt_gets_strong_matches_only_when_that_is_turned_on(real_palace, configure, tmp_path):
    def injected(prompt):
        return Session(tmp_path).fire("UserPromptSubmit", prompt=prompt).get("hookSpecificOutput")

    real_palace.save("Deploys go out on Tuesdays at 16:00.")
    assert injected("when do deploys go out?") is None
    configure(embedding_model="all-MiniLM-L6-v2", prompt_matches=2)
    assert "Tuesdays" in injected("on which day do deploys go out?")["additionalContext"]
    assert injected("write a poem about a cat") is None


def test_a_numbered_request_is_named_too(session, tmp_path):
    session.turn("1. Water the young quince trees daily.\n2. Prune them.", "Done.")
    assert 'Asked: "Water the young quince trees daily.' in Session(tmp_path, "s2").context()
