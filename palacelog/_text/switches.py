"""Finding a plain "we switched from X to Y". When in doubt it finds nothing."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from palacelog._text.names import name_key
from palacelog._text.statements.sentences import sentences
from palacelog._text.switch_cues import LANGUAGES, TOOLS, Cues

_LONGEST_SENTENCE = 600
_LONGEST_NAME = 3  # In words.
_LONGEST_OBJECT = 4  # In words, as in "we migrated the billing API from".

_TOOLS = frozenset(TOOLS.split())
_PLACEHOLDERS = frozenset({"x", "y", "z", "b", "foo", "bar"})
_SPEAKER_BEFORE_MARKUP = re.compile(r"^[\w ]{1,40}: (?=[ \t]*+(?:>|```|~~~))", re.MULTILINE)
_OPEN_QUOTE = re.compile(r"[“«„‘][^”»’]*$|(?<!\w)'\w[^']*$|(?<!\w)'$")
_WORD = re.compile(r"[\w'.-]*\w")
_NAME_WORD = re.compile(r" ?`?((?:[.@](?=\w))?\w(?:[\w./@'-]*\w)?[+#]*)`?")
_CLOSED = re.compile(r"\s*(?:$|[.,;:!()–—]|- )")
_FILE = re.compile(r"/.*/|\.(?:py|tsx?|md|json|ya?ml|toml|txt|rs|go|c|h|sh)$")
_BRANDED = re.compile(r"[a-z][A-Z]{2}")


class Switch(NamedTuple):
    old: str
    new: str


def switches(text: str) -> list[Switch]:
    """The switches that a text reports as done, outside quotations and code."""
    lowered = text.lower()
    spoken = [cues for cues in LANGUAGES if any(stem in lowered for stem in cues.stems.split())]
    if not spoken:
        return []
    text = _SPEAKER_BEFORE_MARKUP.sub("", text)
    said = (text[start:end].replace("*", "") for start, end in sentences(text))
    found = (
        switch
        for sentence in said
        if len(sentence) <= _LONGEST_SENTENCE and not {"?", "¿"} & set(sentence)
        for cues in spoken
        for switch in _reader(cues).read(" ".join(sentence.split()))
    )
    return list(dict.fromkeys(found))


class _Reader:
    def __init__(self, cues: Cues) -> None:
        verb = rf"(?<![\w-])(?:{cues.firm}|(?P<loose>{cues.loose})) "
        thing = rf"(?P<thing>(?:[\w'’`-]+ ){{1,{_LONGEST_OBJECT}}}?)??"
        way = rf"(?:(?P<source>{cues.source})|{cues.target})"
        self._opening = re.compile(verb + thing + way, re.IGNORECASE)
        self._source = re.compile(f" (?:{cues.source})", re.IGNORECASE)
        self._target = re.compile(f" (?:{cues.target})", re.IGNORECASE)
        self._consequence = re.compile(f";|, (?:{cues.therefore}) ", re.IGNORECASE)
        self._articles = frozenset(cues.articles.split())
        self._hedges = frozenset(cues.hedges.split())
        self._reversals = frozenset(cues.reversals.split())
        self._breaks = frozenset(cues.breaks.split())
        self._endings = cues.endings.split()

    def read(self, sentence: str) -> Iterator[Switch]:
        for opening in self._opening.finditer(sentence):
            first, end = self._name(sentence, opening.end())
            link = (self._target if opening["source"] else self._source).match(sentence, end)
            second, end = self._name(sentence, link.end()) if link else (None, end)
            if not first or not second or name_key(first) == name_key(second):
                continue
            needs_a_tool = opening["loose"] or opening["thing"]
            if needs_a_tool and not (_is_tool(first) or _is_tool(second)):
                continue
            if self._is_asserted(sentence[: opening.start()], sentence[end:]):
                yield Switch(first, second) if opening["source"] else Switch(second, first)

    def _is_asserted(self, before: str, after: str) -> bool:
        return not (
            _is_quoted(before)
            or self._hedges & _words(self._consequence.split(before)[-1])
            or self._reversals & _words(f"{before} {after}")
        )

    def _name(self, sentence: str, end: int) -> tuple[str | None, int]:
        """The name that starts at `end`, if it is a short one that clearly stops, and its end."""
        words: list[str] = []
        while found := _NAME_WORD.match(sentence, end):
            word = found[1]
            if words or word.lower() not in self._articles:
                if word.lower().partition("'")[0] in self._breaks:
                    break
                words.append(word)
            end = found.end()
        name = " ".join(words)
        stops = found or _CLOSED.match(sentence, end)
        if not (stops and 0 < len(words) <= _LONGEST_NAME) or name[0].isdigit():
            return None, end
        if _FILE.search(name) or name.lower() in _PLACEHOLDERS:
            return None, end
        return self._uninflected(name), end

    def _uninflected(self, name: str) -> str:
        stems = (name.removesuffix(ending) for ending in ("", *self._endings))
        return next((stem for stem in stems if stem.lower() in _TOOLS), name)


_reader = cache(_Reader)


def _words(text: str) -> set[str]:
    return {word.lstrip("'.-") for word in _WORD.findall(text.lower().replace("’", "'"))}


def _is_quoted(before: str) -> bool:
    return bool(before.count('"') % 2 or before.count("`") % 2 or _OPEN_QUOTE.search(before))


def _is_tool(name: str) -> bool:
    return name.split()[0].lower() in _TOOLS or _BRANDED.search(name) is not None
