import os
import time

import pytest

from palacelog import Palace
from palacelog.worker.jobs import ResidentPalace
from tests.git_support import Repo
from tests.hook_support import transcript
from tests.sources.chats.chat_samples import aider, jsonl, pi_header, pi_line, qwen_line
from tests.support import lines, texts, write

KILN = ".claude/projects/-srv-kiln"
NOTE = "Never fire porcelain above cone six."


@pytest.fixture
def user(home):
    return home.parent


def prompt(text, session="gone", project="/srv/kiln", at=1_770_000_000_000, **more):
    return {"display": text, "timestamp": at, "project": project, "sessionId": session} | more


def stored(palace, wing=None):
    return "\n".join(texts(palace.drawers(wing)))


def test_every_hosts_sessions_of_a_project_meet_in_one_wing(cli, palace, user):
    repo = Repo(user / "code/kiln")
    repo.commit("Add the damper")
    cwd = str(repo.folder)
    write(
        user,
        {
            ".claude/projects/k/a.jsonl": transcript(cwd, "a", "Which cone?", "Six."),
            ".claude/projects/o/b.jsonl": transcript("/srv/orchard", "b", "Which pear?", "Bosc."),
            ".pi/agent/sessions/k/c.jsonl": jsonl(pi_header(cwd=cwd), pi_line(0, "user", "Glaze?")),
            ".qwen/projects/k/chats/d.jsonl": jsonl(qwen_line("user", "u1", "Shelves?", cwd=cwd)),
            "code/kiln/.aider.chat.history.md": aider([("user", "Bisque?"), ("assistant", "Yes.")]),
        },
    )
    found = cli("backfill", "--dry-run", "--json").json["found"]
    assert {each["host"]: (each["projects"], each["sessions"]) for each in found} == {
        "Claude Code": (2, 2),
        "pi": (1, 1),
        "Qwen Code": (1, 1),
        "Aider": (1, 1),
    }
    assert not palace.path.exists()
    done = cli("backfill")
    assert "Filed 5 conversations" in done.out and "and 1 commit" in done.out
    assert "--wing kiln" in done.out and "backfill --follow" in done.err
    assert palace.wings() == {"kiln": 5, "orchard": 1}
    assert palace.backfill().events == 0


def test_one_host_can_be_named_and_a_wrong_name_is_refused(cli, palace, user):
    pi = jsonl(pi_header(), pi_line(0, "user", "Glaze?"))
    claude = transcript("/srv/kiln", "a", "Which cone?")
    write(user, {".pi/agent/sessions/k/c.jsonl": pi, f"{KILN}/a.jsonl": claude})
    assert cli("backfill", "--ide", "pi").code == 0
    assert stored(palace) == "User: Glaze?"
    refused = cli("backfill", "--ide", "claude-cod")
    assert refused.code == 2 and "Did you mean 'claude-code'" in refused.err


def test_an_interrupted_backfill_has_the_newest_and_the_next_one_the_rest(palace, user):
    for day in range(70):
        path = write(user, {f"{KILN}/{day}.jsonl": transcript("/srv/kiln", day, f"Day {day}.")})
        os.utime(path / KILN / f"{day}.jsonl", (0, 1_770_000_000 + day))

    def interrupt(stage, done, total):
        if done == 68:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        palace.backfill(progress=interrupt)
    assert "Day 69." in stored(palace) and "Day 0." not in stored(palace)
    palace.backfill()
    assert len(palace.drawers()) == 70


def test_only_the_prompts_of_sessions_without_a_transcript_are_taken(palace, user):
    pasted = {"1": {"id": 1, "type": "text", "content": "E42: damper stuck"}}
    history = lines(
        [
            prompt("Order more feldspar"),
            prompt("/model opus"),
            prompt("!ls"),
            prompt("/etc/hosts is wrong [Pasted text #1]", pastedContents=pasted),
            prompt("Which cone, as typed?", session="a"),
            prompt("From before sessions had ids", session=None),
            prompt("Which cone, without an id?", session=None, at=1_790_000_000_000),
        ]
    )
    session = transcript("/srv/kiln", "a", "Which cone?", "Six.")
    write(user, {".claude/history.jsonl": history, f"{KILN}/a.jsonl": session})
    palace.backfill()
    everything = stored(palace, "kiln")
    for said in ("feldspar", "/etc/hosts", "damper stuck", "before sessions", "Which cone?"):
        assert everything.count(said) == 1
    assert not any(said in everything for said in ("opus", "!ls", "as typed", "without an id"))
    (user / KILN / "a.jsonl").unlink()
    palace.backfill()
    assert "as typed" not in stored(palace)


def test_a_transcript_that_turns_up_takes_the_place_of_its_prompts(palace, user):
    write(user, {".claude/history.jsonl": lines([prompt("Which cone?", session="a")])})
    palace.backfill()
    (alone,) = palace.drawers()
    write(user, {f"{KILN}/a.jsonl": transcript("/srv/kiln", "a", "Which cone?", "Six.")})
    palace.backfill()
    (whole,) = palace.drawers()
    assert (whole.id, whole.text) == (alone.id, "User: Which cone?\n\nAssistant: Six.")


@pytest.mark.parametrize("erase", [Palace.forget, Palace.purge])
def test_what_was_erased_does_not_return_from_the_prompts(palace, user, erase):
    session = transcript("/srv/kiln", "a", "The code is quince", "Noted.")
    history = lines([prompt("The code is quince", session="a")])
    write(user, {f"{KILN}/a.jsonl": session, ".claude/history.jsonl": history})
    palace.backfill()
    erase(palace, [drawer.id for drawer in palace.drawers()])
    (user / KILN / "a.jsonl").unlink()
    palace.backfill()
    assert "quince" not in stored(palace)


def test_memory_notes_go_to_their_project_and_follow_its_changes(palace, user):
    write(
        user,
        {
            ".claude/history.jsonl": lines([prompt("Hello", project="/srv/kiln/src")]),
            f"{KILN}/memory/firing.md": NOTE,
            f"{KILN}/memory/MEMORY.md": "# Memory\n\n- [Firing](firing.md) - which cone\n",
        },
    )
    palace.backfill()
    assert set(texts(palace.drawers("kiln"))) == {NOTE, "User: Hello"}
    assert not palace.sync().changes.retired
    write(user, {f"{KILN}/memory/firing.md": "Cone five will do."})
    palace.backfill()
    assert set(texts(palace.drawers("kiln"))) == {"Cone five will do.", "User: Hello"}


def test_notes_and_prompts_pass_the_gate(configure, user):
    configure(exclude_projects=["kiln"])
    with Palace() as palace:
        palace.pause()
        now = time.time()
        write(user, {".claude/projects/-srv-orchard/memory/pears.md": "Said off the record."})
        palace.resume()
        history = [prompt("Under contract"), prompt("Hush", "b", "/srv/orchard", at=now * 1000)]
        write(
            user,
            {
                ".claude/history.jsonl": lines(history),
                f"{KILN}/memory/firing.md": NOTE,
                ".claude/projects/-srv-unknown/memory/a.md": "Of no known project.",
            },
        )
        report = palace.backfill()
        assert palace.drawers() == [] and len(report.skipped) == 5


def test_the_worker_follows_hosts_without_hooks_only_when_told(cli, palace, user):
    def follow():
        resident = ResidentPalace(palace.path, print)
        try:
            return resident.follow_histories()
        finally:
            resident.close()

    said = [pi_header(), pi_line(0, "user", "Glaze?")]
    write(user, {".pi/agent/sessions/k/c.jsonl": jsonl(*said)})
    assert not follow()
    cli("backfill", "--follow")
    palace.undo()
    assert not follow() and stored(palace) == ""
    grown = jsonl(*said, pi_line(1, "assistant", "Celadon."))
    claude = transcript("/srv/kiln", "a", "Hooks hear this")
    write(user, {".pi/agent/sessions/k/c.jsonl": grown, f"{KILN}/a.jsonl": claude})
    assert follow() and not follow()
    assert stored(palace) == "User: Glaze?\n\nAssistant: Celadon."
