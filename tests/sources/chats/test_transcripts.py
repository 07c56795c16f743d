import pytest

from palacelog.sources.chats.model import Skipped
from tests.sources.chats.chat_samples import texts, turns

REPLY = (
    "Like this:\n\n> a quote\n\n```\nUser: x\n## User\n> y?\n```\n\nNote: it works\nResponse: 200"
)


@pytest.mark.parametrize(
    ("person", "model"),
    [
        ("User: ", "Assistant: "),
        ("HUMAN:\n", "AI:\n"),
        ("**You:** ", "**Claude:** "),
        ("**User**: ", "**Assistant**: "),
        ("_**User**_\n\n", "_**Assistant**_\n\n"),
        ("## User\n\n", "## Assistant\n\n"),
        ("### 🧑 User\n", "### 🤖 Assistant (small)\n"),
        ("You said:\n", "ChatGPT said:\n"),
        ("##\xa0You\xa0said:\n", "##\xa0ChatGPT\xa0said:\n"),
        ("[09:00] User: ", "[09:01] Assistant: "),
        ("\x1b[1;32mUser:\x1b[0m ", "\x1b[34mAssistant\x1b[m: "),
        ("Kai: ", "Claude: "),
        ("> ", ""),
    ],
)
def test_every_style_gives_the_same_turns(read, person, model):
    said = [("user", "How?"), ("assistant", REPLY), ("user", "Thanks"), ("assistant", "Welcome.")]
    body = "".join(f"{person if role == 'user' else model}{text}\n\n" for role, text in said)
    [chat] = read(f"# Pears\n\n{body}---\n")
    assert (chat.title, turns(chat)) == ("Pears", said)


def test_a_label_in_another_style_stays_in_the_reply(read):
    [chat] = read("## User\nWrite a skit\n## Assistant\nUser: hi\nAssistant: hello\n")
    assert texts(chat) == ["Write a skit", "User: hi\nAssistant: hello"]


def test_a_fence_that_is_never_closed_hides_no_turn(read):
    [chat] = read("User: a\nAssistant: ```py\ncut\nUser: b\nAssistant: c\n")
    assert texts(chat) == ["a", "```py\ncut", "b", "c"]


@pytest.mark.parametrize(
    ("form", "time"),
    [
        ("{}: ", None),
        ("**{}:** ", None),
        ("[2026-03-25 09:00] {}: ", "2026-03-25 09:00"),
        ("{} (2026-03-25T09:00): ", "2026-03-25 09:00"),
        ("25/03/2026, 09:00 - {}: ", "2026-03-25 09:00"),
        ("[3/25/26, 9:00:00\u202fPM] {}: ", "2026-03-25 21:00"),
    ],
)
def test_people_keep_their_names_and_times(read, form, time):
    said = [("Kai", "Ship it today\nNote: after lunch"), ("Zoë Ray", "Fine by me"), ("Kai", "ok")]
    [chat] = read("".join(f"{form.format(name)}{text}\n" for name, text in said))
    assert [(m.speaker, m.text) for m in chat.messages] == said
    assert {m.role for m in chat.messages} == {"user"}
    assert {m.time and f"{m.time:%Y-%m-%d %H:%M}" for m in chat.messages} == {time}


def test_an_ambiguous_date_is_settled_by_another_or_refused(read):
    text = "[03/04/2026 09:00] Kai: a\n[03/04/2026 09:01] Maya: b\n"
    [skipped] = read(text)
    assert skipped.failed
    assert skipped.reason.startswith("line 1: ")
    [chat] = read(text + "[13/04/2026 09:00] Kai: c\n")
    assert chat.messages[0].time.month == 4


@pytest.mark.parametrize(
    "text",
    [
        "Pears ripen off the tree.\n\nOne grower put it so:\n\n> Why wait?\n\nShe had a point.",
        "# orchard\n\n> Hungry for fruit?\n\nAn API.\n\n## Install\n\n> Needs Python\n\nRun make.",
        "# bot\n\nA bot.\n\n## Usage\n\nUser: hi\nAssistant: hello\n",
        "# bot\n\n```\nUser: hi\nAssistant: hello\n```\n",
        "From: Kai Ode\nTo: Maya Ray\nSubject: Any pears?\n\nSee you.",
        "Metadata-Version: 2.1\nClassifier: A b\nRequires-Dist: c d\nClassifier: E f\n",
        "user: root\nmodel: small\nhost: db\n",
        "Wing: A project or person.\nRoom: A topic in it.\nHall: A kind of memory.\n",
        "2026-03-02 09:00:00 INFO: it began\n2026-03-02 09:00:01 ERROR: it broke\n",
        "Fruit: pear\nKilos: 4\nFruit: fig\nKilos: 2\n",
        "`" * 50_000 + "\n" + "a " * 50_000 + "\n" + "```x\n" * 5000,
    ],
    ids=lambda text: text[:20],
)
def test_documents_are_not_chats(read, text):
    assert read(text) == [Skipped("text, but not a chat")]
