import json
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest

from palacelog import SettingsError, SourceError, UsageError
from palacelog.hooks.install.json_editor import JsonText
from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.models.llm import objects_in
from palacelog.recall.query import parse
from palacelog.text.dates import parse_instant
from palacelog.text.decoding import decode
from palacelog.text.terms import TOKENIZER
from tests.fuzz.mutations import chances, damaged, jumble

SIGNS = [*" \n\t\"'`\\{}[]():,.-_/*=<>#@", "\0", "é", "身", "İ", "²", "\u0301", "\ud83d", "a", "1"]
DATE_PIECES = [
    *"2026 03 25 31 0 99 0001 9999 1e9 T Z March pm UTC EST 24:00 09:00 +23:59 -2400 th".split(),
    *"-/.:, ",
    *("9" * 30, "²", "٣", "nan", "inf", "\0", "h", "m"),
]


def test_the_filter_settles_in_one_pass_and_keeps_a_files_lines():
    cues = "<private> </private> ``` password= token: key Bearer :// curl sk-ant- aB3xK9mQ7zL2"
    clean = PrivacyFilter().clean
    for chance in chances(500):
        text, document = jumble(SIGNS + cues.split() * 2, chance, 30), chance.random() < 0.5
        once = clean(text, Counter(), document=document)
        assert clean(once, Counter(), document=document) == once, text
        assert not document or once.count("\n") == text.count("\n"), text


def test_a_private_span_goes_whatever_it_holds():
    signs = [sign for sign in SIGNS if sign != "<"]
    for chance in chances(300):
        text = f"a <private>{jumble(signs, chance)}plum{jumble(signs, chance)}</private> b"
        assert "plum" not in PrivacyFilter().clean(text, Counter()), text


def test_any_query_gives_what_fts5_accepts():
    words = "last past week year ago on in of few may ſep ſix ٣ 31 29 feb 0 999 2026 żółw OR C++"
    pieces = SIGNS + [f"{word} " for word in words.split()] * 2
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(f'CREATE VIRTUAL TABLE t USING fts5(x, tokenize="{TOKENIZER}")')
        for chance in chances(300):
            query = parse(jumble(pieces, chance), datetime(2024, 2, 29, tzinfo=UTC))
            assert query.period is None or query.period[0] < query.period[1]
            for match in filter(None, [query.match, *(one.match for one in query.literals)]):
                index.execute("SELECT * FROM t WHERE t MATCH ?", [match])


def test_a_date_is_an_instant_or_a_usage_error():
    for chance in chances(1500):
        with suppress(UsageError):
            parse_instant(jumble(DATE_PIECES, chance, 7)).timestamp()


def test_bytes_are_text_or_refused():
    for chance in chances(60):
        encoding = chance.choice(["utf-8", "utf-16", "utf-16-be", "utf-32", "cp1250"])
        with suppress(SourceError):
            text = decode(damaged("Zażółć gęślą\r\njaźń".encode(encoding), chance))
            assert not {0, 13} & set(text.encode())


def test_any_reply_gives_only_objects():
    pieces = [*SIGNS, *"{{{::,", "<think>", "//", "&a ", "*a", "!!int ", "? ", '"\\UFFFFFFFF"']
    for chance in chances(300):
        assert all(isinstance(one, dict) for one in objects_in(jumble(pieces, chance, 20)))


@pytest.mark.parametrize("dialect", ["json", "jsonc", "json5"])
def test_a_hosts_settings_are_refused_or_edited_without_other_change(dialect):
    text = json.dumps({"a": {"b": [1, "x//y"], "c": {}}, "d": None}, indent=1)
    if dialect != "json":
        text = text.replace("[", "[ // one\n").replace('"d"', '/* two */ "d"')
    for chance in chances(300):
        with suppress(SettingsError):
            file = JsonText(damaged(text.encode(), chance).decode(errors="replace"), dialect)
            before = json.dumps(file.get([]))
            file.put(["new", "key"], [1])
            assert file.get(["new"]) == {"key": [1]}
            file.remove(["new"])
            assert json.dumps(file.get([])) == before
