"""The cue files, one for each language, and their notation, which docs/rooms.md describes."""

import re
import string
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, Literal

PAUSE = ","
QUOTED = "\x01"
"""Stands for a quotation or a code span, whose words are not the speaker's."""

_QUOTATION = re.compile(
    r"""`[^`]{1,200}+`|"[^"]{1,400}+"|[“„«][^“”„«»]{1,400}+[”»“]"""
    r"""|['‘](?<!\w.)\w(?:[^'‘’]|['’](?=\w)){0,200}+['’]"""
)
_QUOTE_MARK = re.compile(r"""[`"“„«‘'](?<!\w')""")
_WIDE_PAUSE = re.compile("[—–…→]")
_WIDE_MARK = re.compile("[¡«»¿´\u2010-\u206f\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]")
_PAUSES = b",;:()"
_MARKS = bytes(sorted(set(string.punctuation.encode()) - set(_PAUSES + b"-_./")))
# Translating bytes is several times faster than translating a string or matching its words.
_TABLE = bytes.maketrans(
    _PAUSES + _MARKS + b"\n\r\t", b"," * len(_PAUSES) + b" " * (len(_MARKS) + 3)
)

_CLASS = re.compile(r"\{([\w-]+)\}")
_WORD = "[^ ,]++ "

KINDS = ("decision", "preference", "milestone", "problem", "discovery", "advice", "emotion")
"""When two cues of a sentence weigh the same, the kind that comes first here wins."""

Sign = Literal[
    "negation",
    "condition",
    "question",
    "hedge",
    "reason",
    "lasting",
    "passing",
    "pronoun",
    "place",
    "dangling",
    "narration",
    "unsettled",
    "upkeep",
    "errand",
    "checks",
]


def words_of(sentence: str) -> list[str]:
    """A sentence as cues see it: lower-case words, with a comma between clauses.

    Apostrophes split words. Hyphens, dots and slashes inside one do not, so a path is no cue.
    """
    if _QUOTE_MARK.search(sentence):
        sentence = _QUOTATION.sub(f" {QUOTED} ", sentence)
    if not sentence.isascii():
        sentence = unicodedata.normalize("NFC", sentence)
        sentence = _WIDE_MARK.sub(" ", _WIDE_PAUSE.sub(PAUSE, sentence))
    spaced = f"{sentence.lower()} ".encode("utf-8", "replace").translate(_TABLE).decode()
    spaced = spaced.replace("...", PAUSE).replace(" - ", PAUSE).replace(" -- ", PAUSE)
    return spaced.replace(PAUSE, " , ").replace(". ", " ").split()


def line_of(words: list[str]) -> str:
    """What patterns are matched against: every word has a space on both sides."""
    return f" {' '.join(words)} "


class Notation:
    """Compiles cue patterns with one language's word classes and spellings.

    Every gap has a limit, so a pattern takes linear time whatever a cue file says.
    """

    def __init__(self, classes: Mapping[str, str], spellings: Mapping[str, str]) -> None:
        self._classes = classes
        self._spellings = spellings
        self._choices: dict[str, list[list[str]]] = {}

    def regex(self, pattern: str) -> str:
        """A regular expression over `line_of`. A match starts and ends with a space."""
        slots = pattern.split()
        start, end = " ", ""
        if slots[0] == "^^":
            start, slots = rf"\A {self._openers}", slots[1:]
        elif slots[0] == "^":
            start, slots = rf" (?:(?<=\A )|(?<=, )){self._openers}", slots[1:]
        if slots[-1] == "*":
            # The last word is what the statement is about, and no part of its cue.
            end, slots = f"(?={_WORD})", slots[:-1]
        return start + "".join(map(self._slot, slots)) + end

    def any_of(self, patterns: Iterable[str]) -> re.Pattern[str]:
        return re.compile("|".join(map(self.regex, patterns)) or "(?!)")

    def needs(self, pattern: str, common: frozenset[str]) -> list[frozenset[str]]:
        """Sets of words. A sentence that matches holds a word of each."""

        def rarity(word: str) -> tuple[bool, int]:
            return word not in common, len(word)

        return [
            frozenset(
                spelling
                for phrase in self._phrases(slot)
                for spelling in self._spellings_of(max(phrase, key=rarity))
            )
            for slot in pattern.split()
            if slot not in ("^", "^^", "$", "~", "...", ",")
            and not (slot[0] == "!" or slot[-1] == "?" or "*" in slot)
        ]

    @cached_property
    def _openers(self) -> str:
        return f"(?:{self._choice('{opener}')}(?:, )?){{0,3}}"

    def _slot(self, slot: str) -> str:
        if slot == "~":
            return f"{self._choice('{filler}')}{{0,3}}"
        if slot == "...":
            return f"(?:(?!{self._choice('{not}')}){_WORD}){{0,6}}?"
        if slot == "$":
            return r"(?=,|\Z)"
        if slot[0] == "!":
            return f"(?!{self._choice(slot[1:])})"
        if slot[-1] == "?":
            return f"{self._choice(slot[:-1])}?"
        return self._choice(slot)

    def _choice(self, slot: str) -> str:
        phrases = ("".join(map(self._word, phrase)) for phrase in self._phrases(slot))
        return f"(?:{'|'.join(phrases)})"

    def _word(self, word: str) -> str:
        if word == "*":
            return _WORD
        if word[0] == "*":
            return f"[^ ,]++(?<={re.escape(word[1:])}) "
        spellings = [re.escape(spelling) for spelling in self._spellings_of(word)]
        return f"(?:{'|'.join(spellings)}) " if spellings[1:] else f"{spellings[0]} "

    def _spellings_of(self, word: str) -> list[str]:
        return [word, *self._spellings.get(word, "").split()]

    def _phrases(self, slot: str) -> list[list[str]]:
        if slot not in self._choices:
            self._choices[slot] = [
                phrase.split("_") for choice in slot.split("|") for phrase in self._expanded(choice)
            ]
        return self._choices[slot]

    def _expanded(self, choice: str) -> list[str]:
        found = _CLASS.search(choice)
        if found is None:
            return [choice]
        return [
            phrase
            for member in self._classes[found[1]].split()
            for phrase in self._expanded(choice[: found.start()] + member + choice[found.end() :])
        ]


class Language:
    def __init__(self, name: str, data: dict[str, Any]) -> None:
        self.name = name
        self.common = frozenset(data["common"].split())
        self.abbreviations = frozenset(data["abbreviations"].split())
        self.routine = frozenset(data.get("routine", "").split())
        """Words of any day's work, which name no subject."""
        self.notation = Notation(data["classes"], data.get("spellings", {}))
        self._data = data
        self._signs: dict[Sign, re.Pattern[str]] = {}

    def sign(self, name: Sign) -> re.Pattern[str]:
        """What changes the reading of a cue, such as a negation or a hedge."""
        if name not in self._signs:
            self._signs[name] = self.notation.any_of(self._data["signs"].get(name, ()))
        return self._signs[name]

    def cues(self, *, personal: bool) -> Iterator["Cue"]:
        for voice in ("anyone", "person" if personal else "assistant"):
            for kind, weights in self._data.get(voice, {}).items():
                for pattern, weight in weights.items():
                    yield Cue(self, kind, pattern, weight)


class Cue:
    def __init__(self, language: Language, kind: str, pattern: str, weight: float) -> None:
        self.language = language
        self.kind = kind
        self.pattern = pattern
        self.weight = weight
        self.order = (-weight, KINDS.index(kind), language.name, pattern)
        needs = language.notation.needs(pattern, language.common)
        self.needs = sorted(needs, key=self._commonness)
        """Sets of words that a sentence has to touch, the rarest first."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.language.notation.regex(self.pattern))

    def _commonness(self, words: frozenset[str]) -> float:
        return sum((50 if word in self.language.common else 1) / len(word) ** 2 for word in words)


@cache
def languages() -> tuple[Language, ...]:
    """The cue files, which are read when they are first needed."""
    folder = files("palacelog.text") / "cue_files"
    return tuple(
        Language(file.name.removesuffix(".toml"), tomllib.loads(file.read_text("utf-8")))
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
        if file.name.endswith(".toml")
    )


@cache
def abbreviations() -> frozenset[str]:
    """The words of any language after which a full stop ends no sentence."""
    return frozenset().union(*(language.abbreviations for language in languages()))
