"""The notation of cues, which docs/halls.md describes.

Every gap has a limit, so a pattern takes linear time whatever a cue file says.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

_CLASS = re.compile(r"\{([\w-]+)\}")
_WORD = "[^ ,]++ "


class Notation:
    """Reads patterns with one language's word classes and spellings."""

    def __init__(self, classes: Mapping[str, str], spellings: Mapping[str, str]) -> None:
        self._classes = classes
        self._spellings = spellings
        self._choices: dict[str, list[list[str]]] = {}

    def regex(self, pattern: str) -> str:
        """A regular expression over `words.line_of`. A match starts and ends with a space."""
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
                for spelling in self._spelt(max(phrase, key=rarity))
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
        spellings = [re.escape(spelling) for spelling in self._spelt(word)]
        return f"(?:{'|'.join(spellings)}) " if spellings[1:] else f"{spellings[0]} "

    def _spelt(self, word: str) -> list[str]:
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
