from typing import get_args

import pytest

from palacelog.text.cues import KINDS, Notation, Sign, languages, line_of, words_of

each_language = pytest.mark.parametrize("language", languages(), ids=lambda each: each.name)


def test_every_cue_file_is_a_language():
    assert {language.name for language in languages()} >= {"en", "es", "fr", "pl"}


@each_language
def test_a_language_has_sound_cues_of_every_kind(language):
    assert {cue.kind for cue in language.cues(personal=True)} == set(KINDS)
    for cue in [*language.cues(personal=True), *language.cues(personal=False)]:
        assert cue.needs, f"{cue.pattern} has no word to be indexed by"
        assert 0 < cue.weight <= 1
        assert not cue.regex.search(line_of([]))


@each_language
def test_a_language_has_every_sign(language):
    for sign in get_args(Sign):
        assert not language.sign(sign).search(line_of(["zzz"]))


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("we chose|picked", "We picked Go", "We handpicked Go"),
        ("we have? chosen", "We've chosen", "We had chosen"),
        ("we ~ chose", "We really chose", "We nearly chose"),
        ("moved ... to", "moved the queue to", "moved, not to"),
        ("^ stop", "Well, ok stop", "Do stop"),
        ("^^ stop", "Ok, stop", "Well, stop"),
        ("done $", "Done, at last", "Done badly"),
        ("use !it *", "use Go", "use it now"),
        ("try *ing", "try caching", "try caches"),
        ("go_with|pick", "go with", "go home with"),
        ("chos{end}", "chosen", "chosed"),
    ],
)
def test_the_notation(pattern, matching, other):
    classes = {"opener": "ok", "filler": "really", "not": "not", "end": "e en"}
    regex = Notation(classes, {"have": "ve"}).any_of([pattern])
    assert regex.search(line_of(words_of(matching)))
    assert not regex.search(line_of(words_of(other)))
