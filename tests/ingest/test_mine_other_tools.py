import pytest

from tests.sources.chats.chat_samples import WRITERS, aider, aider_reply, jsonl, pi_header, pi_line
from tests.support import texts, write

SAID = [
    ("user", "Why does the alarm ring twice?"),
    ("assistant", "Both probes publish to one topic."),
    ("user", "Which cone?"),
    ("assistant", "Cone six."),
]


def whatsapp(said):
    names = {"user": "Mum ❤️", "assistant": "+44 7700 900123"}
    lines = ["Kiln: \u200eCalls are encrypted.", *(f"{names[role]}: {text}" for role, text in said)]
    return "".join(f"[14/06/2026, 09:00:0{n}] {line}\n" for n, line in enumerate(lines))


@pytest.mark.parametrize("name", ["aider", "qwen-code", "pi", "gemini-takeout", "whatsapp"])
def test_a_file_that_grows_gives_each_message_once(palace, tmp_path, name):
    writer = WRITERS.get(name, whatsapp)
    for count in range(1, len(SAID) + 1):
        folder = write(tmp_path / "chats", {"chat": writer(SAID[:count])})
        assert palace.mine(folder, mode="convos", wait=False).messages == 1
    assert palace.mine(folder, mode="convos", wait=False).events == 0
    stored = "\n".join(texts(d for d in palace.drawers() if d.kind != "observation"))
    assert [stored.count(text) for _, text in SAID] == [1, 1, 1, 1]
    assert "encrypted" not in stored


def test_a_fork_of_a_pi_session_adds_only_what_is_new(palace, tmp_path):
    lines = [pi_line(number, *turn) for number, turn in enumerate(SAID)]
    files = {"a": jsonl(pi_header(), *lines[:2]), "b": jsonl(pi_header(id="fork"), *lines)}
    folder = write(tmp_path / "chats", files)
    assert palace.mine(folder, mode="convos", wait=False).messages == 4
    assert palace.mine(folder, mode="convos", wait=False).events == 0


def test_aiders_work_is_filed_in_its_project_and_not_as_one_of_its_files(palace, tmp_path):
    done = aider_reply(SAID[1][1], "Applied edit to alarm.py", "Commit 1a2b3c4 fix: two topics")
    folder = write(tmp_path / "kiln", {".aider.chat.history.md": aider(SAID[:1]) + done})
    assert palace.mine(folder, wait=False).filed == 0
    palace.mine(folder, mode="convos", wait=False)
    [turn] = [drawer for drawer in palace.drawers() if drawer.work]
    assert (turn.wing, turn.work.commits) == ("kiln", ["fix: two topics"])
    assert "alarm.py" in turn.text
