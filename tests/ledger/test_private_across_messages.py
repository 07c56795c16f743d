import pytest

from tests.support import bytes_of, lines, texts

ONE = "User: Look <private>plum\nAssistant: plum\nUser: plum\n</private> thanks\nAssistant: Fine\n"
TWO = (
    "# First\n\nUser: Look <private>\nAssistant: plum\n\n=== Session 2 ===\n\n"
    "User: plum\nAssistant: plum</private> thanks\n\n"
    "=== Session 3 ===\n\nUser: Hi\nAssistant: Fine\n"
)
ABOVE = (
    "<private>\n# Plum\n\nUser: plum\nAssistant: plum</private>\n"
    "User: Look thanks\nAssistant: Fine\n"
)


def chat(*said):
    roles = ("user", "assistant")
    return lines([{"role": roles[n % 2], "text": text} for n, text in enumerate(said)])


def mined(palace, folder, content):
    folder.mkdir()
    (folder / "chat.txt").write_text(content)
    palace.mine(folder, mode="convos", wait=False)
    return " ".join(texts(palace.drawers()))


@pytest.mark.parametrize(
    "content",
    [
        ONE,
        TWO,
        ABOVE,
        chat("Look <private>", "plum", "plum</private> thanks", "Fine"),
        chat("Look <private>", "<private>plum", "</private>plum", "</PRIVATE> thanks", "Fine"),
        chat("Look <private>", "plum</private> thanks <private>", "plum", "</private>Fine"),
        chat("Look <private>", "Key<Private> plum `</private>` plum", "</private> thanks", "Fine"),
    ],
)
def test_a_span_that_closes_in_a_later_message_is_removed(palace, tmp_path, content):
    kept = mined(palace, tmp_path / "chats", content)
    assert all(word in kept for word in ("Look", "thanks", "Fine"))
    assert b"plum" not in bytes_of(palace.path).lower()


def test_an_unclosed_tag_hides_only_the_rest_of_its_message(palace, tmp_path):
    content = chat("Look <private>plum", "Kept", "<private>plum</private> too", "`</private>` ends")
    kept = mined(palace, tmp_path / "chats", content)
    assert "plum" not in kept and all(word in kept for word in ("Kept", "too", "ends"))


def test_split_does_not_cut_inside_a_span(palace, tmp_path):
    (tmp_path / "all.txt").write_text(TWO)
    assert len(palace.split(tmp_path / "all.txt", tmp_path / "pieces").pieces) == 2
    palace.mine(tmp_path / "pieces", mode="convos", wait=False)
    assert b"plum" not in bytes_of(palace.path).lower()


def test_the_tool_calls_inside_a_span_are_removed(palace, session):
    session.is_hooked = False
    session.prompt("Look <private>")
    session.tool("Bash", {"command": "eat plum"})
    session.turn("</private> thanks", "Fine")
    palace.backfill([session.transcript])
    assert b"thanks" in bytes_of(palace.path) and b"plum" not in bytes_of(palace.path)
