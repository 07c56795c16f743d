"""The rules of made-up histories, and the user's say in them."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from palacelog import Palace
from palacelog.errors import NotFoundError, UsageError
from palacelog.mcp.endpoint import Offer
from palacelog.mcp.toolset import Toolset
from palacelog.projections.scope import Scope
from palacelog.recall.rules import standing_rules
from tests.support import bytes_of, lines, write

DOCSTRINGS = [
    "Add the export and write docstrings too",
    "Can you refactor the parser and add docstrings?",
    "Split the importer, then add docstrings",
]
GERMAN = ["Fix the clock. Reply in German", "answer in German please", "please reply in German"]


@pytest.fixture
def talk(palace, tmp_path):
    """Mines each prompt as a session of its own, a day after the one before."""
    days = count()

    def mine(*prompts, wing="kiln", reply="Done.", day=None):
        for prompt in prompts:
            number = next(days)
            time = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(number if day is None else day)
            common = {"session": f"s{number}", "time": time.isoformat()}
            said = [("user", prompt), ("assistant", reply)]
            records = [{**common, "role": role, "text": text} for role, text in said]
            write(tmp_path, {f"{number}.jsonl": lines(records)})
            palace.mine(tmp_path / f"{number}.jsonl", mode="convos", wing=wing)

    return mine


def quotes(palace, wing="kiln"):
    return [rule.quote for rule in palace.rules(wing)]


def statuses(palace, wing="kiln"):
    return {rule.quote: rule.status for rule in palace.rules(wing, all=True)}


def test_a_request_becomes_a_rule_in_its_third_session_and_keeps_its_id(palace, talk):
    talk(*DOCSTRINGS[:2], "commit", "commit", "commit")
    (candidate,) = palace.rules("kiln", all=True)
    assert (candidate.status, palace.rules("kiln")) == ("candidate", [])

    talk(DOCSTRINGS[2])

    (rule,) = palace.rules("kiln")
    assert rule.text == '"add docstrings" (asked in 3 sessions, last 2026-03-06)'
    assert (rule.id, rule.sessions, rule.wing) == (candidate.id, 3, "kiln")
    assert all(said.quote in palace.drawer(said.id).text for said in rule.evidence)
    assert palace.verify().ok


def test_the_past_has_only_the_rules_that_stood_then(palace, talk):
    talk(*GERMAN)
    then = Scope(wings=("kiln",), known_at=palace.status().events)
    (rule,) = palace.rules("kiln")
    palace.reject_rule(rule.id)
    palace.forget(rule.cites[0])
    talk(*DOCSTRINGS)

    assert palace._services.runtime.read(lambda views: standing_rules(views, then)) == [rule]


def test_complaints_become_something_to_do_with_the_command(palace, talk):
    talk("lint is failing", "`npm run lint` fails again", "can you fix the lint errors")
    assert [rule.text for rule in palace.rules("kiln")] == [
        "Run the linter before you finish (reported failing in 3 sessions, last 2026-03-03: "
        '"`npm run lint` fails again")'
    ]


def test_what_was_pasted_or_what_the_assistant_said_is_no_rule(palace, talk):
    plan = "Implement the following plan:\n\nAlways use UTC. Never force-push."
    talk(*[plan, "look at this\n\n> Always use UTC."] * 2, reply="Always write docstrings.")
    assert palace.rules("kiln", all=True) == []


def test_a_turn_that_forks_replay_counts_once(palace, talk):
    talk(*DOCSTRINGS[:1] * 3, day=0)
    talk(*GERMAN[:1] * 3, reply="Die Uhr geht wieder richtig. " * 10)
    assert palace.rules("kiln") == []


@pytest.mark.parametrize(
    ("first", "then", "left"),
    [
        (GERMAN, "From now on reply in English", ["From now on reply in English"]),
        (GERMAN, "please reply in English", []),
        (GERMAN, "reply in English this time", ["reply in German"]),
        (DOCSTRINGS, "you don't need to add docstrings", []),
        (DOCSTRINGS, "no docstrings anymore", ["no docstrings anymore"]),
        (["Always use npm."], "use pnpm instead of npm", []),
        (["Never force-push."], "force push it", ["Never force-push"]),
        (["don't push", "please don't push", "fix it but do not push"], "push", []),
        (["We decided to use npm for the shop."], "don't use npm", []),
    ],
)
def test_a_later_contrary_request_ends_a_rule_and_an_exception_does_not(
    palace, talk, first, then, left
):
    talk(*first)
    (before,) = palace.rules("kiln")
    talk(then)
    assert quotes(palace) == left
    assert (before.quote in left) or statuses(palace)[before.quote] == "replaced"


def test_a_rule_that_was_not_repeated_for_long_ranks_lower(palace, talk):
    talk(*DOCSTRINGS, "Move the cache and add docstrings")
    talk(*(f"What does function {number} do?" for number in range(12)), *GERMAN)
    assert quotes(palace) == ["reply in German", "add docstrings"]


def test_a_decision_of_one_side_branch_names_it(palace, tmp_path):
    text = "We decided to switch from SQLite to MongoDB."
    record = {
        "type": "user",
        "uuid": "u",
        "sessionId": "s",
        "gitBranch": "try-mongo",
        "timestamp": "2026-03-01T09:00:00Z",
        "message": {"role": "user", "content": text},
    }
    write(tmp_path, {"s.jsonl": lines([record])})
    palace.mine(tmp_path / "s.jsonl", mode="convos", wing="kiln")
    (rule,) = palace.rules("kiln")
    assert rule.text == f'"{text}" (said 2026-03-01, on the branch try-mongo)'


def test_what_was_replaced_is_no_rule(palace, talk):
    talk("We decided to fire the kiln with propane.")
    (rule,) = palace.rules("kiln")
    palace.supersede(rule.cites[0], text="We decided to fire the kiln with wood.")
    assert quotes(palace) == ["We decided to fire the kiln with wood."]


def test_a_taste_of_two_projects_holds_in_a_third_unless_that_differs(palace, talk):
    talk(*GERMAN[:2], *DOCSTRINGS, wing="loom")
    talk(GERMAN[2], *DOCSTRINGS, wing="forge")
    (rule,) = palace.rules("kiln")
    assert rule.text == '"reply in German" (asked in 3 sessions of 2 projects, last 2026-03-06)'
    assert rule.wing is None

    talk("please reply in English")
    assert palace.rules("kiln") == []


def test_a_rule_of_every_project_can_be_rejected(palace, talk):
    talk(*GERMAN[:2], wing="loom")
    talk(GERMAN[2], wing="forge")
    assert palace.reject_rule(palace.rules("kiln")[0].id).status == "rejected"
    talk(*GERMAN)
    assert palace.rules() == []


def test_a_confidential_wing_counts_towards_no_rule_elsewhere(palace, talk, configure):
    talk(*GERMAN, wing="vault")
    talk(*GERMAN[:1], wing="loom")
    (secret,) = palace.rules("vault")
    assert [rule.sessions for rule in palace.rules("kiln")] == [4]

    configure(confidential_wings=["vault"])
    with Palace() as outside:
        assert outside.rules("kiln", all=True) == outside.rules() == []
        with pytest.raises(NotFoundError, match="no rule"):
            outside.confirm_rule(secret.id)


@pytest.mark.parametrize("way", ["forget", "purge", "move"])
def test_a_rule_follows_its_turn(palace, talk, way):
    talk("Always use zirconium glaze.")
    (rule,) = palace.rules("kiln")
    palace.confirm_rule(rule.id)

    getattr(palace, way)(rule.cites[0], **({"wing": "loom"} if way == "move" else {}))

    assert palace.rules("kiln", all=True) == []
    assert quotes(palace, "loom") == [rule.quote] * (way == "move")
    assert (b"zirconium" in bytes_of(palace.path)) == (way != "purge")


def test_a_rejection_outlasts_repetition_and_renaming_until_it_is_undone(palace, talk):
    talk(*DOCSTRINGS)
    palace.reject_rule(palace.rules("kiln")[0].id[:8])
    rejection = palace.log(1)[0].operation
    talk("always add docstrings")
    palace.rename_wing("kiln", "oven")
    assert list(statuses(palace, "oven").values()) == ["rejected"]

    palace.undo(rejection)

    assert quotes(palace, "oven") == ["always add docstrings"]
    assert palace.verify().ok


def test_a_confirmed_candidate_stands_against_what_is_inferred(palace, talk):
    talk("don't mock the database")
    (candidate,) = palace.rules("kiln", all=True)
    assert palace.confirm_rule(candidate.short_id).status == "confirmed"
    talk("always mock the database")
    assert quotes(palace)[0] == "don't mock the database"


def test_a_declared_rule_comes_first_and_takes_the_place_of_those_on_its_subject(palace, talk):
    talk(*GERMAN, *DOCSTRINGS, "Never force-push.")
    palace.add_rule("Reply in French.", "kiln")
    everywhere = palace.add_rule("Always write docstrings.")

    assert (everywhere.text, everywhere.wing) == ("Always write docstrings.", None)
    assert quotes(palace) == ["Always write docstrings.", "Reply in French.", "Never force-push"]
    assert quotes(palace, "loom") == ["Always write docstrings."]


def test_declaring_a_rule_again_takes_back_its_rejection(palace):
    rule = palace.add_rule("Fire on Mondays.", "kiln")
    palace.reject_rule(rule.id)
    assert palace.rules("kiln") == []
    assert palace.add_rule("Fire on Mondays.", "kiln") == rule


def test_a_saved_decision_is_a_rule_and_a_saved_event_is_not(palace):
    palace.save("Invoices are numbered per year.", wing="kiln", hall="facts")
    palace.save("Version 2 went out on Monday.", wing="kiln", hall="events")
    assert statuses(palace) == {"Invoices are numbered per year.": "saved"}


def test_a_declared_rule_is_filtered(palace):
    assert "hunter" not in palace.add_rule("Log in as root <private>hunter2</private>").text
    assert b"hunter" not in bytes_of(palace.path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" ", "empty"), ("word " * 100, "at most"), ("<private>x</private>", "left")],
)
def test_a_rule_that_cannot_be_kept_is_refused(palace, text, cause):
    with pytest.raises(UsageError, match=cause):
        palace.add_rule(text)
    assert palace.rules(all=True) == []


def test_a_replica_has_the_same_rules_and_verdicts(palace, talk, tmp_path):
    talk(*GERMAN, *DOCSTRINGS)
    palace.reject_rule(palace.rules("kiln")[0].id)
    palace.add_rule("Fire on Mondays.")
    palace.replicate(str(tmp_path / "hub"), apply=True)
    with Palace(tmp_path / "other") as other:
        other.replicate(str(tmp_path / "hub"), apply=True)
        assert other.rules("kiln", all=True) == palace.rules("kiln", all=True)


def test_the_command_follows_the_folder_of_a_known_project(
    palace, talk, cli, tmp_path, monkeypatch
):
    talk("Never force-push.")
    talk("Always use UTC.", wing="loom")
    assert len(json.loads(cli("rules", "--json").out)) == 2
    write(tmp_path, {"kiln/.git/HEAD": "ref: refs/heads/main\n"})
    monkeypatch.chdir(tmp_path / "kiln")

    (rule,) = json.loads(cli("rules", "--json").out)

    assert {"id", "text", "status", "sessions", "cites"} <= set(rule)
    assert "rejected" in cli("rules", "reject", rule["id"]).out
    assert cli("rules").out == ""
    assert cli("rules", "confirm", "not-an-id").code == 2


def test_an_assistant_lists_adds_and_rejects_rules(palace):
    def call(name, **arguments):
        return Toolset(Offer("all")).call(lambda: palace, name, arguments)

    assert not call("set_rule", action="add", text="No emojis.", wing="kiln").is_error
    assert "No emojis." in call("rules", wing="kiln").texts[0]
    assert "needs id" in call("set_rule", action="reject").texts[0]
    call("set_rule", action="reject", id=palace.rules()[0].id[:8])
    assert palace.rules() == []


def test_a_rule_is_replaced_by_a_declared_one_in_one_operation(palace, talk):
    talk(*DOCSTRINGS)
    (old,) = palace.rules("kiln")
    with pytest.raises(UsageError, match="at most"):
        palace.add_rule("long " * 100, replaces=old.id)
    new = palace.add_rule("Keep the changelog current.", replaces=old.id)
    assert (new.status, new.wing) == ("declared", "kiln")
    ends = {rule.id: rule.replaced_by for rule in palace.rules("kiln", all=True)}
    assert ends == {new.id: None, old.id: new.id}
    palace.undo()
    assert palace.rules("kiln") == [old]


def test_a_rule_of_every_project_is_replaced_in_all_of_them(palace, talk):
    for wing in ("kiln", "loom", "mill"):
        talk(GERMAN[1], wing=wing)
    talk("Sharpen the saw", wing="shed")
    (old,) = palace.rules("shed")
    new = palace.add_rule("Keep the changelog current.", replaces=old.id)
    assert new.wing is None
    assert [palace.rules(wing) for wing in ("kiln", "mill", "shed")] == [[new]] * 3
