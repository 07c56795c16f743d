import codecs
import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palacelog.errors import SourceError
from palacelog.text.decoding import HEAD_SIZE, decode, is_binary

WORLD = "Pears for Đà Nẵng, 你好 🍐\nSecond line\n"
POLISH = "Zażółć gęślą jaźń. Gruszki dojrzały, więc jutro wyślemy pierwsze skrzynki.\n"
RUSSIAN = "Груши созрели, и завтра утром мы отправим первые ящики нашим покупателям.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_names_the_encoding_and_is_dropped(encoding):
    assert decode(f"\ufeff{WORLD}".encode(encoding)) == WORLD


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", [WORLD, RUSSIAN, "plain"])
def test_unicode_needs_no_mark(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", POLISH),
        ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy.\n"),
        ("cp1250", "Árvíztűrő tükörfúrógép: a körték beértek.\n"),
        ("cp1252", "café\n"),
        ("cp1252", "Les poires sont mûres à Noël, et ça coûte 5 € — déjà.\n"),
        ("cp1252", "¿Cuándo llegan las peras? Mañana, señor Muñoz.\n"),
        ("cp1252", "Größere Äpfel für die Straße.\n"),
        ("cp1252", "The crate costs £3, and it’s ready for the market tomorrow.\n"),
        pytest.param(
            "cp1252",
            "It’s “ripe” – £3 a crate…\n",
            marks=pytest.mark.xfail(strict=True, reason="chardet takes so few words for cp1250"),
        ),
        ("iso8859-2", POLISH),
        ("cp1251", RUSSIAN),
        ("cp949", "배가 익었으니 내일 아침에 첫 상자를 고객에게 보내겠습니다.\n"),
        ("gb18030", "梨已经熟了，我们明天早上把第一批箱子发给客户。\n"),
        ("cp932", "梨が熟しましたので、明日の朝に最初の箱をお客様へ発送します。\n"),
    ],
)
def test_a_legacy_code_page_gives_the_right_letters(encoding, text):
    assert decode(text.encode(encoding)) == text


def test_accents_far_into_a_file_still_decide_its_code_page():
    text = "plain line\n" * HEAD_SIZE + POLISH
    assert decode(text.encode("cp1250")) == text


def test_one_bad_byte_does_not_garble_a_utf8_file():
    assert decode(POLISH.encode() + b"\xff") == POLISH + "\ufffd"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1250"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_become_line_feeds(encoding, line_end):
    text = f"{POLISH}\n{POLISH}"
    assert decode(text.replace("\n", line_end).encode(encoding)) == text


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE])
def test_a_file_without_characters_is_empty_text(data):
    assert decode(data) == ""


@pytest.mark.parametrize(
    "before", ["Pears are in season\n", "Plums are in season.\n", "a " * 9000], ids=range(3)
)
def test_a_stray_nul_does_not_make_a_text_binary(before):
    assert decode(f"{before}\0 now".encode()) == f"{before}\ufffd now"


def test_a_coloured_terminal_log_is_text():
    log = "\x1b[31mFAILED\x1b[0m\x07\x08\x0c\n"
    assert decode(log.encode()) == log


@pytest.mark.parametrize(
    "data",
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
        b"%PDF-1.7\n1 0 obj\n",
        b"SQLite format 3\0" + bytes(100),
        gzip.compress(WORLD.encode(), mtime=0),
        bytes(range(1, 256)),
        bytes(64),
    ],
    ids=["png", "pdf", "sqlite", "gzip", "controls", "zeros"],
)
def test_binary_data_is_refused(data):
    assert is_binary(data)
    with pytest.raises(SourceError, match="binary"):
        decode(data)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(exclude_categories=["C"])))
def test_any_printable_utf8_comes_back_unchanged(text):
    assert decode(text.encode()) == text
