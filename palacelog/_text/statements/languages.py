"""Loads the cue files, one a language, when they are first needed."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, Literal

from palacelog._text.statements.patterns import Notation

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
    "dangling",
]


class Language:
    def __init__(self, name: str, data: dict[str, Any]) -> None:
        self.name = name
        self.common = frozenset(data["common"].split())
        self.abbreviations = frozenset(data["abbreviations"].split())
        self.notation = Notation(data["classes"], data.get("spellings", {}))
        self._data = data
        self._signs: dict[Sign, re.Pattern[str]] = {}

    def sign(self, name: Sign) -> re.Pattern[str]:
        """What changes the reading of a cue, such as a negation or a hedge."""
        if name not in self._signs:
            self._signs[name] = self.notation.any_of(self._data["signs"][name])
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
    folder = files("palacelog._text.statements") / "cues"
    return tuple(
        Language(file.name.removesuffix(".toml"), tomllib.loads(file.read_text("utf-8")))
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
        if file.name.endswith(".toml")
    )


@cache
def abbreviations() -> frozenset[str]:
    """The words of any language after which a full stop ends no sentence."""
    return frozenset().union(*(language.abbreviations for language in languages()))
