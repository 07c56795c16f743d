"""The beginning that a word's inflected forms share, in languages that FTS5 does not stem."""

import re
from collections.abc import Iterable
from os.path import commonprefix

from palacelog._text.stop_words import evident_language
from palacelog._text.terms import fold, stems

_STEMMERS = dict(
    pair.split(":")
    for pair in """ar:arabic ca:catalan cs:czech da:danish de:german el:greek es:spanish et:estonian
    fi:finnish fr:french hi:hindi hu:hungarian it:italian lt:lithuanian nl:dutch no:norwegian
    pl:polish pt:portuguese ro:romanian ru:russian sv:swedish tr:turkish uk:ukrainian""".split()
)
_TELLING_LETTERS = {
    "uk": "іїєґ",
    "ru": "а-я",
    "el": "α-ω",
    "ar": "\u0621-\u064a",
    "hi": "\u0905-\u0939",
    "pl": "ąćęłńśźż",
    "cs": "ěřů",
    "tr": "ğış",
    "pt": "ãõ",
    "de": "ßäöü",
    "es": "ñ¿áíóú",
    "fr": "àâçèéêëîïôùûœ",
}
_SHORTEST = 3


def language_of(text: str, terms: set[str], usual: str) -> str:
    """A short text's language, by its stop words, else by its letters, else the `usual` one."""
    if language := evident_language(terms):
        return language
    told = (code for code, some in _TELLING_LETTERS.items() if re.search(f"[{some}]", text.lower()))
    return usual if usual != "en" else next(told, "en")


def roots(words: Iterable[str], language: str) -> dict[str, str]:
    """For each folded word that has one, its root as the keyword index would begin it."""
    if language not in _STEMMERS:
        return {}
    import snowballstemmer  # It loads forty languages, which an English query has no use for.

    stem = snowballstemmer.stemmer(_STEMMERS[language]).stemWord
    found = {fold(word): commonprefix([fold(word), fold(stem(word.lower()))]) for word in words}  # noqa: RUF071
    indexed = stems(found.values())
    return {word: root for word, root in found.items() if len(indexed[root]) >= _SHORTEST}
