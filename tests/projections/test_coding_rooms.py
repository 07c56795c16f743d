"""A coding project's rooms come from its branches, folders and subjects."""

import random

import pytest

from palacelog.projections.drawers.coding_rooms import rooms_for_commit
from palacelog.projections.drawers.model import room_of_branch
from tests.support import SEEDS, lines, write

FAMILY_WORDS = "The parent commit has children, and each parent's sibling is a sister node."


def mine(palace, folder, session, turns, title=None):
    """Each turn is a prompt, with its branch and the files that it edits if it has any."""
    records = [{"type": "ai-title", "aiTitle": title, "sessionId": session}] if title else []

    def add(role, block, branch):
        count = len(records)
        records.append(
            {
                "type": role,
                "uuid": f"{session}-{count}",
                "sessionId": session,
                "cwd": "/gone/orchard",
                "gitBranch": branch,
                "timestamp": f"2026-01-05T10:{count // 60:02}:{count % 60:02}Z",
                "message": {"role": role, "content": [block]},
            }
        )

    for prompt, branch, *paths in turns:
        add("user", {"type": "text", "text": prompt}, branch)
        for path in paths:
            id, given = f"{session}-t{len(records)}", {"file_path": f"/gone/orchard/{path}"}
            add("assistant", {"type": "tool_use", "id": id, "name": "Edit", "input": given}, branch)
            add("user", {"type": "tool_result", "tool_use_id": id, "content": "ok"}, branch)
        add("assistant", {"type": "text", "text": FAMILY_WORDS}, branch)
    write(folder, {f"{session}.jsonl": lines(records)})
    palace.mine(folder / f"{session}.jsonl", mode="convos", wing="orchard")


def drawer_of(palace, prompt):
    (found,) = (d for d in palace.drawers() if d.text.startswith(f"User: {prompt}\n"))
    return found


@pytest.mark.parametrize(
    ("branch", "room"),
    [
        ("claude/fix-pump-timer-Ab3x", "pump-timer"),
        ("claude/add-frost-alerts-011CUoZ7xQk9", "frost-alerts"),
        ("cursor/rewrite-the-scheduler-8f3a", "rewrite-the-scheduler"),
        ("claude/zealous-bohr", ""),
        ("kai/http-retries", "http-retries"),
        ("kai/ORC-142-drip-lines", "drip-lines"),
        ("feature/ORC-142_drip_lines", "drip-lines"),
        ("142-drip-lines", "drip-lines"),
        ("kai/convert-sha256", "convert-sha256"),
        ("kai/login-OAuth", "login-oauth"),
        ("release/1.2", "release"),
        ("dependabot/pip/requests-2.32.0", "dependencies"),
        ("kai/fixes", ""),
        ("patch-1", ""),
        ("main", ""),
    ],
)
def test_a_branch_names_a_room_by_what_it_is_about(branch, room):
    assert room_of_branch(branch, "orchard") == room


@pytest.mark.parametrize(
    ("message", "paths", "names"),
    [
        ("fix(valves): close on error", ["src/pump/valve.py"], ("valves", "pump", "valve")),
        ("pump: stop at night", ["README.md"], ("pump", "docs")),
        ("fix: a typo", ["README.md", "CHANGELOG.md", "internal/pump/a.go"], ("pump", "a")),
        ("Bump the driver", ["go.mod", "go.sum"], ("dependencies",)),
        ("Tidy", ["orchard/shared/RainGauge.tsx"], ("rain-gauge",)),
        ("An empty commit", [], ()),
    ],
)
def test_a_commit_could_be_in_the_room_of_its_scope_or_of_its_folders(message, paths, names):
    assert rooms_for_commit(message, paths, "orchard").names == names


def test_each_turn_is_in_the_room_of_its_own_branch(palace, tmp_path):
    turns = [("Warn of frost", "kai/frost-alerts"), ("Lay the lines", "kai/drip-lines")]
    mine(palace, tmp_path, "s1", turns)

    assert [drawer_of(palace, prompt).room for prompt, _ in turns] == ["frost-alerts", "drip-lines"]


def test_a_turn_goes_where_its_work_is_and_takes_the_talk_around_it(palace, tmp_path):
    turns = [
        ("What is wrong?", "main"),
        ("Mend the pump", "main", "src/pump/motor.py", "README.md"),
        ("commit it", "main"),
        ("Now the invoices", "main", "src/billing/invoice.py"),
        ("thanks", "main"),
    ]
    mine(palace, tmp_path, "s1", turns)

    rooms = [drawer_of(palace, prompt).room for prompt, *_ in turns]
    assert rooms == ["pump", "pump", "pump", "billing", "billing"]
    assert palace.rooms() == {"pump": 4, "billing": 3}


def test_a_title_or_a_heading_names_a_session_until_its_folder_is_a_room(palace, tmp_path):
    mine(palace, tmp_path, "s1", [("Why?", "main", "pump/a.py")], title="Debug orchard night leak")
    mine(palace, tmp_path, "s2", [("# Plan: Frost alerts\n\nSend a text.", "main")])
    assert set(palace.rooms()) == {"night-leak", "frost-alerts"}

    mine(palace, tmp_path, "s3", [("Again", "main", "pump/b.py")])

    assert set(palace.rooms()) == {"pump", "frost-alerts"}


def test_a_forgotten_turn_names_no_room_of_its_neighbours(palace, tmp_path):
    mine(palace, tmp_path, "s1", [("Start", "main", "takeover/bid.py"), ("commit it", "main")])
    assert set(palace.rooms()) == {"takeover"}

    palace.forget(drawer_of(palace, "Start").id)

    assert palace.rooms() == {"general": 1}


def test_a_stated_room_stays_and_draws_no_other_turn(palace, tmp_path):
    mine(palace, tmp_path, "s1", [("Start", "main", "pump/a.py"), ("ok", "main"), ("go", "main")])

    palace.move(drawer_of(palace, "ok").id, room="family")

    assert palace.rooms() == {"pump": 3, "family": 1}


def test_a_note_has_no_everyday_subject_in_a_wing_with_coding_sessions(palace, tmp_path):
    for wing in ("orchard", "home"):
        palace.save(FAMILY_WORDS, wing=wing)
    assert palace.rooms("orchard") == {"family": 1}

    mine(palace, tmp_path, "s1", [("Look", "main")])

    assert (palace.rooms("orchard"), palace.rooms("home")) == ({"general": 2}, {"family": 1})
    assert palace.verify().problems == []


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rooms_of_growing_sessions_are_those_of_a_replay(palace, tmp_path, seed):
    chance = random.Random(seed)
    sessions = {"s1": [], "s2": [], "s3": []}
    for step in range(25):
        id = chance.choice(list(sessions))
        paths = [f"{chance.choice('aabc')}/{chance.choice('xyz')}.py"] * chance.randrange(2)
        sessions[id].append((f"Step {step}", chance.choice(["main", "main", "kai/frost"]), *paths))
        mine(palace, tmp_path, id, sessions[id], title="Rain gauge" if id == "s1" else None)
        drawer = chance.choice(palace.drawers())
        if step % 5 == 4:
            palace.forget(drawer.id)
        elif step % 7 == 6:
            palace.move(drawer.id, wing="cellar")

    assert palace.verify().problems == []
