"""What two machines did before they heard of each other, and what a limit must not let through."""

import json

import pytest

from palacelog import UsageError
from tests.replication.support import agree, bytes_on, chat, held, meet
from tests.stand_in import standing_in
from tests.summaries.test_summaries import SAID, SUMMARY, completion
from tests.support import bytes_of, prose, write


def test_an_edit_goes_with_a_drawer_that_was_purged_meanwhile(laptop, desktop, folder):
    secret, other = (laptop.save(text).id for text in ("The xylophone code", "Quince"))
    meet(folder, laptop, desktop)
    desktop.edit(secret, "The xylophone code, corrected")
    desktop.edit(other, "Medlar")
    desktop.pin(secret)
    laptop.purge(secret)
    meet(folder, desktop, laptop)
    laptop.replicate(folder, apply=True)

    assert held(laptop) == held(desktop) == ["Medlar"]
    for where in (bytes_on(folder), bytes_of(laptop.path), bytes_of(desktop.path)):
        assert b"xylophone" not in where
        assert secret.encode() not in where


def test_a_summary_goes_with_a_turn_that_was_purged_meanwhile(machine, configure, folder, tmp_path):
    with standing_in(lambda _: completion(json.dumps(SUMMARY))) as server:
        configure(summary_model=f"{server.url}/v1#small")
        laptop, desktop = machine("laptop"), machine("desktop")
        laptop.mine(chat(tmp_path, "s1", *SAID), mode="convos", wing="orchard")
        laptop.mine(chat(tmp_path, "s2", *SAID[:2]), mode="convos", wing="orchard")
        meet(folder, laptop, desktop)
        assert len(desktop.summarize(["s1", "s2"]).written) == 2
        laptop.purge(match="stays on Redis")
        meet(folder, laptop, desktop)

        assert bytes_on(folder).count(b"The striped cache") == 1
        assert len(desktop.summarize(["s1", "s2"]).written) == 1


def test_two_purges_in_one_transcript_each_reach_the_other_copy(laptop, desktop, folder, tmp_path):
    said = chat(tmp_path, "s1", "Hello", "Hi", "The xylophone?", "Yes", "And a marimba?", "No")
    for side, word in ((laptop, "xylophone"), (desktop, "marimba")):
        side.mine(said, mode="convos", wing="orchard")
        side.purge(match=word)
    meet(folder, desktop, laptop)
    meet(folder, laptop, desktop)

    assert all(word not in bytes_on(folder) for word in (b"xylophone", b"marimba"))
    assert agree(laptop, desktop)


def test_history_has_the_version_of_a_file_that_lost(laptop, desktop, folder, tmp_path):
    def mine(side, middle):
        text = "\n\n".join(f"# Part {n}\n\n{one}" for n, one in enumerate([first, middle, last]))
        side.mine(write(tmp_path / "app", {"a.md": text}), wing="app")

    first, middle, last = (prose(n, 110) for n in range(3))
    mine(laptop, middle)
    meet(folder, laptop, desktop)
    mine(laptop, f"{middle} Quince")
    mine(desktop, f"{middle} Medlar")
    meet(folder, laptop, desktop)

    (won,) = (one for one in desktop.drawers() if "Medlar" in one.text)
    ours, theirs = ([v.drawer for v in side.history(won.id)] for side in (desktop, laptop))
    assert [(one.id, one.text, one.live) for one in ours] == [
        (one.id, one.text, one.live) for one in theirs
    ]
    assert "Quince" in ours[1].text
    assert [len(desktop.history(one.id)) for one in desktop.drawers() if one != won] == [1, 1]


def test_what_was_purged_from_a_shared_wing_is_not_mined_again_there(
    laptop, desktop, folder, tmp_path
):
    said = chat(tmp_path, "s1", "Hello", "Hi", "The xylophone?", "Yes")
    laptop.mine(said, mode="convos", wing="work")
    laptop.mine(chat(tmp_path, "s2", "A xylophone of my own?"), mode="convos", wing="home")
    laptop.purge(match="xylophone")
    laptop.replicate(folder, "work", apply=True)
    desktop.replicate(folder, apply=True)
    desktop.mine(said, mode="convos", wing="work")

    assert "xylophone" not in str(held(desktop))
    assert bytes_on(folder).count(b"digests") == 1


def test_a_merge_into_a_personal_wing_never_shares_it(laptop, folder):
    laptop.save("Deploys", wing="work")
    laptop.save("The xylophone is mine", wing="home")
    laptop.merge_wings("work", "home")
    laptop.undo()
    laptop.undo()
    laptop.replicate(folder, "work", apply=True)
    assert b"xylophone" not in bytes_on(folder)


def test_a_wing_is_not_renamed_into_a_confidential_one(machine, configure):
    configure(confidential_wings=["client"])
    laptop = machine("laptop")
    laptop.save("Deploys", wing="work")
    laptop.write_diary("Auditor", "The xylophone is theirs", wing="client")
    with pytest.raises(UsageError, match="already"):
        laptop.rename_wing("work", "client")
    assert (laptop.status().wings, laptop.agents()) == ({"work": 1}, [])


def test_what_a_file_lost_while_it_was_personal_stays_at_home(laptop, folder, tmp_path):
    laptop.mine(write(tmp_path / "app", {"a.md": "The xylophone is mine"}), wing="home")
    laptop.mine(write(tmp_path / "app", {"a.md": "The retry policy"}), wing="work")
    laptop.replicate(folder, "work", apply=True)
    assert b"retry" in bytes_on(folder)
    assert b"xylophone" not in bytes_on(folder)


def test_a_second_machine_does_not_fill_in_what_the_first_withheld(
    laptop, desktop, folder, tmp_path
):
    laptop.save("The xylophone is mine", wing="home")
    laptop.replicate(folder, "work", apply=True)
    desktop.replicate(folder, apply=True)
    meet(tmp_path / "stick", laptop, desktop)
    with pytest.raises(UsageError, match="only some wings"):
        desktop.replicate(folder, apply=True)
    assert b"xylophone" not in bytes_on(folder)


def test_a_fact_that_was_ended_stays_so_when_its_wing_is_renamed(laptop):
    laptop.save("We switched from REST to GraphQL.", wing="orchard")
    laptop.graph.invalidate("orchard", "uses", "GraphQL")
    before = laptop.graph.timeline()
    laptop.rename_wing("orchard", "grove")
    assert laptop.graph.query_entity("grove") == []
    assert len(laptop.graph.timeline("grove")) == len(laptop.graph.timeline()) == 2
    laptop.undo()
    assert laptop.graph.timeline() == before
