"""Replacements that are inferred, and what they do to searches."""

import shutil

import pytest

from palacelog import Palace
from palacelog.projections import runner
from tests.support import git, lines, repository, write

OLD, NEW = "I live in Bergen.", "I moved to Utrecht."


@pytest.fixture
def say(tmp_path):
    def say(palace, day, *texts, wing="me", speaker=None):
        """A session in which the user and the assistant take turns."""
        records = [
            {
                "session": f"s{day}",
                "role": "assistant" if n % 2 else "user",
                "speaker": None if n % 2 else speaker,
                "time": f"2026-03-{day:02d}T09:0{n}:00Z",
                "text": text,
            }
            for n, text in enumerate(texts)
        ]
        write(tmp_path, {f"{day}.jsonl": lines(records)})
        palace.mine(tmp_path / f"{day}.jsonl", mode="convos", wing=wing)
        return next(drawer.id for drawer in palace.drawers() if texts[0] in drawer.text)

    return say


def pointers(palace):
    return {drawer.id: drawer.superseded_by for drawer in palace.drawers() if drawer.superseded_by}


def test_neither_the_order_of_arrival_nor_the_batches_matter(palace, say, tmp_path, monkeypatch):
    said = {1: OLD, 2: NEW, 3: "I now live in Graz."}
    first, second, third = (say(palace, day, text) for day, text in said.items())
    assert pointers(palace) == {first: third, second: third}
    with Palace(tmp_path / "other") as other:
        for day in (3, 1, 2):
            say(other, day, said[day])
        assert pointers(other) == pointers(palace)

    digest = palace.verify().digest
    monkeypatch.setattr(runner, "BATCH_EVENTS", 1)
    shutil.rmtree(palace.path / "derived")
    assert palace.verify().digest == digest


@pytest.mark.parametrize("other", [{"wing": "work"}, {"speaker": "Noor"}])
def test_another_wing_or_speaker_replaces_nothing(palace, say, other):
    say(palace, 1, OLD)
    say(palace, 2, NEW, **other)
    assert pointers(palace) == {}


def test_the_assistant_does_not_speak_for_the_user(palace, say):
    say(palace, 1, OLD)
    say(palace, 2, "Write a first line.", NEW)
    assert pointers(palace) == {}


def test_a_link_follows_a_forget_an_edit_a_move_and_their_undoing(palace, say):
    old, new = say(palace, 1, OLD), say(palace, 2, NEW)
    for change in (
        lambda: palace.forget(new),
        lambda: palace.edit(new, "I like Utrecht."),
        lambda: palace.move(new, wing="other"),
        lambda: palace.supersede(old, remove=True),
    ):
        change()
        assert pointers(palace) == {}
        palace.undo()
        assert pointers(palace) == {old: new}
    assert palace.verify().ok


def test_what_is_declared_beats_what_is_inferred(palace, say):
    old, new = say(palace, 1, OLD), say(palace, 2, NEW)
    palace.supersede(new, old)
    assert pointers(palace) == {new: old}


def test_a_saved_correction_replaces_one_statement_of_an_exchange(palace, say):
    old = say(palace, 1, "The kiln timer is 40 minutes. We chose stoneware for the mugs.")
    note = palace.save("Correction: the kiln timer is 55 minutes.", wing="me")
    drawer = palace.drawer(old)
    assert drawer.superseded_by == note.id
    assert drawer.superseded_statements == ["The kiln timer is 40 minutes."]
    assert [hit.id for hit in palace.search("kiln timer 40 minutes")] == [note.id, old]
    assert palace.search("stoneware mugs")[0].id == old


def test_a_conclusion_is_withdrawn_only_in_its_own_session(palace, say):
    blame, retraction = "The root cause is a stale lock file.", "The lock file was not the cause."
    say(palace, 1, "Why does the import hang?", blame)
    old = say(palace, 2, "Why does the build hang?", blame, "It still hangs.", retraction)
    (new,) = (drawer.id for drawer in palace.drawers() if retraction in drawer.text)
    assert pointers(palace) == {old: new}


@pytest.mark.parametrize("has_hash", [True, False])
def test_a_revert_replaces_its_commit_and_no_other_of_that_subject(palace, tmp_path, has_hash):
    root = repository(tmp_path / "kiln", {"README.md": "Kiln\n"})
    for name in ("flue.py", "door.py"):
        write(root, {name: "x = 1\n"})
        git(root, "add", ".")
        git(root, "commit", "-m", "Add a part")
    git(root, "revert", "--no-edit", "HEAD")
    if not has_hash:
        git(root, "commit", "--amend", "-m", 'Revert "Add a part"')
    palace.mine(root, mode="git")

    ((old, new),) = pointers(palace).items()
    assert "door.py" in palace.drawer(old).text
    assert palace.drawer(new).title == 'Revert "Add a part"'


def test_a_replacement_comes_along_above_its_hit_unless_the_past_is_asked_for(palace, say):
    old = say(palace, 1, OLD)
    then = palace.status().events
    new = say(palace, 2, NEW)

    hits = palace.search("Bergen")

    assert [(hit.id, hit.superseded_by) for hit in hits] == [(new, None), (old, new)]
    assert hits[0].score == hits[1].score
    for question, filters in [
        ("did I live in Bergen before", {}),
        ("Bergen", {"known_at": then}),
        ("Bergen", {"before": "2026-03-02"}),
    ]:
        assert palace.search(question, 1, **filters)[0].id == old
