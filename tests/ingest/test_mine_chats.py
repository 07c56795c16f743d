import json
import shutil
import tracemalloc
import zipfile

import pytest

from palacelog import MessageRef
from palacelog.sources.chats.model import Conversation
from palacelog.sources.chats.reader import read_chats
from tests.support import bytes_of, lines, repository, texts, write


def mine(palace, folder, files=None, **options):
    return palace.mine(write(folder, files or {}), mode="convos", **options)


def said(*turns, session="s1"):
    """Plain JSON Lines in which a user and an assistant take turns."""
    roles = ("user", "assistant")
    return lines(
        {"session": session, "role": roles[n % 2], "text": text} for n, text in enumerate(turns)
    )


def transcript(*turns, cwd="/gone/orchard"):
    """The same, as Claude Code writes it."""
    return lines(
        {
            "type": (role := ("user", "assistant")[n % 2]),
            "uuid": f"{cwd}-{n}",
            "parentUuid": f"{cwd}-{n - 1}" if n else None,
            "sessionId": f"session of {cwd}",
            "cwd": str(cwd),
            "timestamp": f"2024-05-01T10:00:0{n}Z",
            "message": {"role": role, "content": [{"type": "text", "text": text}]},
        }
        for n, text in enumerate(turns)
    )


def chatgpt(**conversations):
    def nodes(title, turns):
        for n, text in enumerate(turns):
            message = {
                "id": f"{title}{n}",
                "author": {"role": ("user", "assistant")[n % 2]},
                "create_time": 1_700_000_000 + n,
                "content": {"content_type": "text", "parts": [text]},
            }
            parent = f"{title}{n - 1}" if n else None
            yield f"{title}{n}", {"id": f"{title}{n}", "parent": parent, "message": message}

    return json.dumps(
        [
            {
                "id": title,
                "title": title,
                "current_node": f"{title}{len(turns) - 1}",
                "mapping": dict(nodes(title, turns)),
            }
            for title, turns in conversations.items()
        ]
    )


def test_a_drawer_is_a_question_with_its_answer(palace, tmp_path):
    asked = {"id": "m1", "role": "user", "time": "2026-03-02T09:00:00+01:00", "text": "Why?"}
    answer = {"id": "m2", "role": "assistant", "time": "2026-03-02T09:01:00+01:00", "text": "So."}
    mine(palace, tmp_path, {"a.jsonl": lines({"session": "s1", **one} for one in (asked, answer))})

    (drawer,) = palace.drawers()

    assert drawer.text == "User: Why?\n\nAssistant: So."
    assert (drawer.session, drawer.source, drawer.time) == ("s1", "a.jsonl", asked["time"])
    assert drawer.messages == [
        MessageRef("m1", "user", None, asked["time"]),
        MessageRef("m2", "assistant", None, answer["time"]),
    ]


def test_an_export_keeps_its_boundaries_and_other_json_is_named_and_skipped(palace, tmp_path):
    export = chatgpt(pears=["Ripe?", "In May."], plums=["Sour?", "Very."])
    report = mine(palace, tmp_path, {"conversations.json": export, "rates.json": '{"eur": 1}'})

    assert {drawer.session: drawer.text for drawer in palace.drawers()} == {
        "pears": "User: Ripe?\n\nAssistant: In May.",
        "plums": "User: Sour?\n\nAssistant: Very.",
    }
    assert [skip.path for skip in report.skipped] == ["rates.json"]


def test_a_long_reply_is_found_to_its_end_and_stays_the_assistants(palace, tmp_path):
    reply = [f"Line {n} of the listing." for n in range(1, 500)] + ["xylocarp", "> quoted line"]
    mine(palace, tmp_path, {"a.jsonl": transcript("List it all", "\n".join(reply))})

    hit = palace.search("xylocarp")[0]

    assert "xylocarp\n> quoted line" in hit.text
    assert [message.role for message in hit.messages] == ["assistant"]
    stored = "\n".join(texts(palace.drawers())).replace("Assistant: ", "").split("\n")
    assert stored[2:] == reply


def test_a_transcript_that_grows_by_half_lines_gives_every_message_once(palace, tmp_path):
    whole = transcript("First?", "One.", "Second?", "Two.")
    for length in range(len(whole) // 8, len(whole), len(whole) // 8):
        mine(palace, tmp_path, {"a.jsonl": whole[:length]})
    mine(palace, tmp_path, {"a.jsonl": whole})
    assert texts(palace.drawers()) == [
        "User: First?\n\nAssistant: One.",
        "User: Second?\n\nAssistant: Two.",
    ]


def test_a_question_keeps_its_id_when_the_answer_arrives(palace, tmp_path):
    mine(palace, tmp_path, {"a.jsonl": transcript("Why?")})
    (question,) = palace.drawers()
    mine(palace, tmp_path, {"a.jsonl": transcript("Why?", "Because.")})
    assert palace.drawer(question.id).text.endswith("Because.")


@pytest.mark.parametrize("export", [lambda *turns: chatgpt(pears=turns), said])
def test_a_newer_export_under_another_name_adds_only_its_new_turn(palace, tmp_path, export):
    mine(palace, tmp_path, {"old.json": export("Ripe?", "In May.")})

    report = mine(palace, tmp_path, {"new.json": export("Ripe?", "In May.", "Sweet?", "Yes.")})

    assert (report.messages, len(palace.drawers())) == (2, 2)
    assert mine(palace, tmp_path).events == 0


def test_a_chat_is_dated_by_when_it_was_said(palace, tmp_path):
    mine(palace, tmp_path, {"a.jsonl": transcript("Which quince?", "Vranja.")})
    assert palace.search("quince", before="2025-01-01")
    assert not palace.search("quince", since="2025-01-01")


@pytest.mark.parametrize(
    "cwd", ["/gone/orchard", "/gone/orchard/src", r"C:\Users\me\orchard", r"\\host\share\orchard"]
)
def test_a_transcript_goes_to_the_wing_of_the_folder_that_it_ran_in(palace, tmp_path, cwd):
    mine(palace, tmp_path, {"a.jsonl": transcript("Hello", cwd=cwd)})
    assert palace.wings() == {"orchard": 1}


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_transcript_joins_the_wing_that_its_project_was_mined_into(palace, tmp_path, is_deleted):
    project = repository(tmp_path / "checkout", {"api/a.md": "One."})
    palace.mine(project, wing="shop")
    if is_deleted:
        shutil.move(project, tmp_path / "elsewhere")
    mine(palace, tmp_path / "chats", {"a.jsonl": transcript("Hello", cwd=project / "api")})
    assert palace.wings() == {"shop": 2}


def test_transcripts_of_two_repositories_of_one_name_get_two_wings(palace, tmp_path):
    for owner in ("ada", "bob"):
        app = repository(tmp_path / owner / "app", {"a": "1"}, f"https://example.com/{owner}/app")
        mine(palace, tmp_path / "chats", {f"{owner}.jsonl": transcript("Hello", cwd=app)})
    assert palace.wings() == {"app": 1, "bob-app": 1}


def test_an_unzipped_slack_export_keeps_speakers_and_threads_apart(palace, tmp_path):
    day = [
        {"type": "message", "user": "U1", "ts": "1700000000.1", "text": "Lunch?"},
        {"type": "message", "user": "U2", "ts": "1700000010.1", "text": "Deploy failed"},
        {"type": "message", "user": "U1", "ts": "1700000020.1", "text": "Looking"},
    ]
    for message in day[1:]:
        message["thread_ts"] = day[1]["ts"]
    files = {
        "export/users.json": [{"id": "U1", "name": "kai"}, {"id": "U2", "name": "maya"}],
        "export/channels.json": [{"id": "C1", "name": "ops"}],
        "export/ops/2023-11-14.json": day,
    }

    report = mine(palace, tmp_path, {name: json.dumps(value) for name, value in files.items()})

    assert texts(palace.drawers()) == ["kai: Lunch?", "maya: Deploy failed\n\nkai: Looking"]
    assert report.skipped == []


def test_a_zip_is_mined_and_a_damaged_file_does_not_stop_it(palace, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("conversations.json", chatgpt(pears=["Ripe?", "In May."]))

    report = mine(palace, tmp_path, {"cut.zip": (tmp_path / "export.zip").read_bytes()[:60]})

    assert [drawer.source for drawer in palace.drawers()] == ["export.zip/conversations.json"]
    assert [(skip.path, skip.failed) for skip in report.skipped] == [("cut.zip", True)]


def test_a_private_prompt_reaches_no_file(palace, tmp_path):
    chat = said("<private>plum-one</private>", "Noted.", "Open <private>plum-two", "Fine.")
    mine(palace, tmp_path, {"a.jsonl": chat}, wait=True)
    stored = bytes_of(palace.path)
    assert b"Noted." in stored
    assert b"plum" not in stored


@pytest.mark.slow
def test_memory_does_not_grow_with_the_size_of_an_export(palace, tmp_path):
    def peak(count):
        export = chatgpt(**{f"c{n}x": ["Why?", "word " * 20_000] for n in range(count)})
        write(tmp_path, {"conversations.json": export})
        tracemalloc.start()
        try:
            assert mine(palace, tmp_path, dry_run=True).filed == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(120) < peak(30) * 1.5


@pytest.mark.slow
def test_real_chats_are_stored_whole_and_mining_them_again_adds_nothing(palace, data):
    first = palace.mine(data / "chats", mode="convos")
    events = palace.status().events

    second = palace.mine(data / "chats", mode="convos")

    assert not any(skip.failed for skip in first.skipped)
    assert (second.filed, second.unchanged) == (0, first.filed)
    assert palace.status().events == events
    first_wing, *others = palace.wings()
    palace.merge_wings(others, first_wing)  # A recap shows only while its session is in one wing.
    stored = "\n".join(texts(palace.drawers()))
    for path in filter(lambda path: path.is_file(), (data / "chats").rglob("*")):
        assert palace.mine(path, mode="convos").events == 0, path
        chats = [chat for chat in read_chats(path) if isinstance(chat, Conversation)]
        for message in (message for chat in chats for message in chat.messages):
            assert [word for word in message.text.split() if word not in stored] == [], path


def test_chats_without_a_session_are_told_apart_and_may_grow(palace, tmp_path):
    mine(palace, tmp_path, {"a.jsonl": said("hi", session=None)})
    files = {f"{name}.jsonl": said("hi", f"Reply {name}", session=None) for name in "ab"}
    mine(palace, tmp_path, files)
    assert texts(palace.drawers()) == [f"User: hi\n\nAssistant: Reply {name}" for name in "ab"]
    assert mine(palace, tmp_path).events == 0


def test_the_report_names_the_chats_that_were_not_unicode(cli, tmp_path):
    said = "Груши созрели, и завтра утром мы отправим первые ящики нашим покупателям."
    folder = tmp_path / "chats"
    folder.mkdir()
    (folder / "lines.jsonl").write_text(f'{{"text": "{said}"}}\n', "cp1251")
    (folder / "talk.txt").write_text(f"User: {said}\n\nAssistant: {said}\n", "cp1251")
    (folder / "wide.jsonl").write_text(f'{{"text": "Да. {said}"}}\n', "utf-16")
    mine = ("mine", str(folder), "--mode", "convos")
    assert "Not Unicode, read as cp1251: lines.jsonl, talk.txt\n" in cli(*mine).out
    report = json.loads(cli(*mine, "--json").out)
    assert report["encodings"] == {"lines.jsonl": "cp1251", "talk.txt": "cp1251"}
