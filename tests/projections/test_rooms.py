import random
from collections import Counter, defaultdict
from statistics import median

import pytest

from palacelog.projections.drawers.model import rooms_for_file, rooms_for_text
from tests.support import EXAMPLES, lines, prose, write


def rooms_by_source(palace):
    return {drawer.source: drawer.room for drawer in palace.drawers()}


@pytest.mark.parametrize(
    ("path", "room"),
    [
        ("src/auth/login.py", "auth"),
        ("src/main/java/com/Billing/Invoice.java", "billing"),
        (".github/workflows/test.yml", "ci-pipeline"),
        ("doc/guide.rst", "docs"),
        ("README.md", "docs"),
        ("setup.py", "general"),
    ],
)
def test_a_file_of_a_small_project_is_in_its_folders_room(path, room):
    assert rooms_for_file(path).fallback == room


@pytest.mark.parametrize(
    ("session", "room"),
    [
        ({"branch": "feature/auth-migration"}, "auth-migration"),
        ({"branch": "maya/fix-OC-412-ci-pipeline"}, "ci-pipeline"),
        ({"branch": "main", "title": "Help with the Auth Migration"}, "auth-migration"),
        ({"branch": "HEAD", "title": "New chat"}, "deployment"),
        ({"title": "Migracja bazy danych"}, "migracja-bazy-danych"),
    ],
)
def test_a_chat_is_named_by_its_branch_its_title_or_its_subject(session, room):
    assert (
        rooms_for_text([("Roll back the deploy on staging", 2)], "shop", **session).fallback == room
    )


def test_a_folder_that_holds_most_of_a_wing_gives_way_to_those_inside_it(palace, tmp_path):
    files = {f"shop/{part}/{n}.py": prose(f"{part}{n}", 5) for part in "abc" for n in range(7)}
    palace.mine(write(tmp_path, files))
    assert palace.rooms() == {"shop": 21}

    palace.mine(write(tmp_path, {f"shop/d/{n}.py": prose(n, 5) for n in range(7)}))

    assert palace.rooms() == {"a": 7, "b": 7, "c": 7, "d": 7}
    assert palace.verify().problems == []


def test_a_phrase_becomes_a_room_once_enough_drawers_share_it(palace):
    notes = [f"Crate labels {prose(n, 3)} Reprint crate labels." for n in range(5)]
    ids = [palace.save(note).id for note in notes[:4]]
    assert palace.rooms() == {"general": 4}
    palace.save(notes[4])
    assert palace.rooms() == {"crate-label": 5}
    palace.forget(ids[0])
    assert palace.rooms() == {"general": 4}


def test_a_project_file_names_rooms_by_folder_and_by_keyword_for_chats_too(palace, tmp_path):
    files = {"pay/a.py": "x = 1", "misc/b.md": "Send the invoices.", "misc/c.md": "Hello."}
    palace.mine(write(tmp_path / "shop", files))
    chat = write(tmp_path / "chat", {"a.jsonl": lines([{"text": "The invoice is late"}])})
    palace.mine(chat, mode="convos", wing="shop")

    declaring = "rooms:\n  - name: Money\n    keywords: [pay, invoice]"
    palace.mine(write(tmp_path / "shop", {"palacelog.yaml": declaring}))

    assert palace.rooms() == {"Money": 3, "misc": 1}
    assert palace.mine(tmp_path / "shop").events == 0
    palace.mine(write(tmp_path / "shop", {"palacelog.yaml": "wing: shop"}))
    assert rooms_by_source(palace)["pay/a.py"] == "pay"


def test_a_stated_room_wins(palace, tmp_path):
    files = {"palacelog.yaml": "rooms: [auth]", "auth/a.py": "x = 1"}
    palace.mine(write(tmp_path, files), room="Stated")
    assert palace.rooms() == {"Stated": 1}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_rooms_do_not_depend_on_the_way_that_a_wing_came_to_be(palace, tmp_path, seed):
    chance = random.Random(seed)
    for _ in range(12):
        files = {
            f"{chance.choice('ab')}/{chance.choice('xyz')}/{chance.randrange(3)}.md": "\n\n".join(
                prose(n, 150) for n in range(chance.randrange(14))
            )
            for _ in range(3)
        }
        palace.mine(write(tmp_path, files))
    assert len(palace.rooms()) > 1
    assert palace.verify().problems == []


@pytest.mark.slow
def test_real_transcripts_and_this_repository_spread_over_rooms(palace, data):
    for host in ("claude-code", "codex"):
        palace.mine(data / "chats" / host, mode="convos")
    among_chats = median(room.drawers for room in palace.tree())
    palace.mine(EXAMPLES.parent)

    wings = defaultdict(list)
    for room in palace.tree():
        wings[room.wing].append(room.drawers)
    # One session may well be about one thing.
    sources = Counter(wing for wing, _ in {(d.wing, d.source) for d in palace.drawers()})
    large = [sizes for wing, sizes in wings.items() if sum(sizes) > 50 and sources[wing] > 1]
    assert len(large) >= 2
    assert all(max(sizes) <= 0.6 * sum(sizes) and median(sizes) >= 5 for sizes in large)
    assert among_chats >= 5
