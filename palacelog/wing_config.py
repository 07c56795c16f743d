"""wing_config.json: the user's people and projects, which route chats that have no project."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from palacelog.errors import SettingsError, UsageError
from palacelog.results import Proposal
from palacelog.settings import home, read_json, refuse_misspelt, write_json
from palacelog.text.names import GENERAL, checked_name, name_key
from palacelog.text.terms import UNSPACED_RUN, WORD, fold

PROJECT, PERSON = "project", "person"

# Names that are also everyday words. In lower case they mention nobody and nothing.
EVERYDAY_NAMES = frozenset(
    """
    amber april art august ben bill bob chase dawn dean don drew faith frank grace grant hope ivy
    jack jan joy june lee mark max may miles pat penny ray rich rob rose ruby sue summer will
    api app backend client code config core data demo dev docs frontend main master notes project
    repo server site test tools web website work
    """.split()
)

_PREFIX = re.compile(r"\Awing_(?=.*[^\W_])")  # MemPalace names Kai's wing `wing_kai`.
# Judgements: one mention routes a short chat, but in a long one it may be an aside.
_WORDS_PER_MENTION = 300
_ENOUGH_MENTIONS = 3


class Wing(NamedTuple):
    type: str
    """PROJECT, PERSON, or another program's word, such as "topic"."""
    keywords: tuple[str, ...] = ()


class WingConfig:
    def __init__(self, default_wing: str | None, wings: Mapping[str, Wing]) -> None:
        self.default_wing = default_wing
        self.wings = dict(wings)
        self._owners: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._longest: dict[str, int] = {}
        for name, wing in self.wings.items():
            for term in (bare_name(name), *wing.keywords):
                if phrase := tuple(map(fold, _words(term))):
                    self._owners[phrase].add(name)
                    self._longest[phrase[0]] = max(len(phrase), self._longest.get(phrase[0], 0))

    def names(self) -> list[str]:
        """The known people and projects."""
        kinds = (PROJECT, PERSON)
        return [bare_name(name) for name, wing in self.wings.items() if wing.type in kinds]

    def route(self, text: str, speakers: Sequence[str] = ()) -> str | None:
        """The project that dominates a chat, else the person, else another wing or the default."""
        if not self.wings:
            return self.default_wing
        words = list(_words(text))
        needed = min(_ENOUGH_MENTIONS, 1 + len(words) // _WORDS_PER_MENTION)
        mentions = Counter(self._mentions(words))
        for speaker in set(speakers):
            for name in set(self._mentions(list(_words(speaker.title())))):
                if self.wings[name].type == PERSON:
                    mentions[name] += needed
        projects, people, others = Counter[str](), Counter[str](), Counter[str]()
        for name, count in mentions.items():
            {PROJECT: projects, PERSON: people}.get(self.wings[name].type, others)[name] = count
        for rivals in (projects, people, others):
            for name, count in rivals.most_common(1):
                if count >= needed and 2 * count > rivals.total():
                    return name
        return self.default_wing

    def _mentions(self, words: list[str]) -> Iterator[str]:
        """The longest phrase wins, so `orchard-api` is no mention of `orchard`."""
        folded = list(map(fold, words))
        taken = 0
        for start, first in enumerate(folded):
            for length in range(self._longest.get(first, 0) if start >= taken else 0, 0, -1):
                phrase = tuple(folded[start : start + length])
                is_everyday = len(phrase) == 1 and words[start] in EVERYDAY_NAMES
                if phrase in self._owners and not is_everyday:
                    yield from self._owners[phrase]
                    taken = start + length
                    break


def bare_name(wing: str) -> str:
    return _PREFIX.sub("", wing)


def wing_config_path() -> Path:
    return home() / "wing_config.json"


def load_wing_config() -> WingConfig:
    """Raises SettingsError with the file and the cause. Without a file, nothing is routed."""
    path = wing_config_path()
    values = read_json(path)
    refuse_misspelt(values, ("default_wing", "wings"), str(path))
    default, wings = values.get("default_wing"), values.get("wings") or {}
    if not isinstance(default, str | None):
        raise SettingsError(f"{path}: default_wing must be a wing's name, in quotes")
    if not isinstance(wings, dict):
        raise SettingsError(
            f'{path}: wings must be an object, as in {{"Kai": {{"type": "person"}}}}'
        )
    spellings: dict[str, str] = {}
    for name in wings:
        # They would take each other's mentions, and no chat would go to either.
        if (first := spellings.setdefault(name_key(name), name)) != name:
            raise SettingsError(f"{path}: {first!r} and {name!r} are one wing; merge the two")
    try:
        return WingConfig(
            checked_name(default, "default wing") if default else None,
            {
                checked_name(name, "wing"): _wing(stated, f"{path}, wing {name!r}")
                for name, stated in wings.items()
            },
        )
    except UsageError as error:
        raise SettingsError(f"{path}: {error}") from None


def _wing(stated: Any, where: str) -> Wing:
    if not isinstance(stated, dict):
        raise SettingsError(f'{where}: expected an object, as in {{"type": "project"}}')
    refuse_misspelt(stated, ("type", "keywords"), where)
    kind, keywords = stated.get("type") or PROJECT, stated.get("keywords") or []
    if not isinstance(kind, str):
        raise SettingsError(f'{where}: type must be "{PROJECT}" or "{PERSON}"')
    kind = fold(kind).strip()
    refuse_misspelt([kind], (PROJECT, PERSON), where)
    if not isinstance(keywords, list) or not all(isinstance(word, str) for word in keywords):
        raise SettingsError(f'{where}: keywords must be a list of texts, as in ["one", "two"]')
    return Wing(kind, tuple(keywords))


def _words(text: str) -> Iterator[str]:
    """In a script without spaces, every character counts as a word."""
    for word in WORD.findall(text.replace("_", " ")):
        if not word.isascii() and UNSPACED_RUN.match(word):
            yield from word
        else:
            yield word


def known_keys() -> set[str]:
    """What a new wing must not be called: a wing's name, or what a person also goes by."""
    return {
        name_key(term)
        for name, wing in load_wing_config().wings.items()
        for term in (name, bare_name(name), *(wing.keywords if wing.type == PERSON else ()))
    }


def add_wings(wings: Sequence[Proposal]) -> list[Proposal]:
    known, path = known_keys(), wing_config_path()
    before = read_json(path)
    stated = dict(before.get("wings") or {})
    added = []
    for proposal in wings:
        if proposal.type not in (PERSON, PROJECT):
            raise UsageError(f"a wing's type is {PERSON} or {PROJECT}, not {proposal.type!r}")
        name = checked_name(proposal.wing, "wing")
        if name_key(name) not in known:
            known.add(name_key(name))
            stated[name] = {"type": proposal.type, "keywords": list(proposal.keywords)}
            added.append(proposal)
    if added or not before:
        write_json(path, {**(before or {"default_wing": GENERAL}), "wings": stated})
    return added
