"""The rooms that a drawer could be in. `_rooms` chooses among them, by what else its wing holds."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from palacelog._text.names import GENERAL, name_key
from palacelog._text.phrases import Passage, key_phrases, slug, word_counts
from palacelog._text.prose import is_prose
from palacelog._text.subjects import subject_of
from palacelog._text.terms import spaced
from palacelog._text.vague_words import VAGUE

_CONTAINERS = frozenset(
    """
    src source lib libs pkg packages internal main java kotlin scala python com org net app apps
    include crates modules
    """.split()
)
_ALIASES = {"doc": "docs", "test": "tests", "spec": "tests", "workflows": "ci-pipeline"}
_PLAIN_STEMS = frozenset("init main index mod lib readme conftest util utils common".split())
_TEST_AFFIX = re.compile(r"^tests?-|-(?:tests?|spec)$")
_TRUNKS = frozenset("main master develop development dev trunk head default staging".split())
_TICKET_OR_KIND = re.compile(r"^(?:(?:feat|feature|fix|bugfix|chore|wip|[a-z]+-\d+)[-_])+", re.I)
_UNTITLED = re.compile(r"(?:new|untitled)(?: \w+)?|conversation|chat|transcript|session", re.I)
_NO_NAMES = {"", *VAGUE}
_DEEPEST = 6

Declared = Sequence[tuple[str, Sequence[str]]]
"""The rooms of a project file, each with its keywords."""


class Choices(NamedTuple):
    names: tuple[str, ...]
    """In the order in which they are tried."""
    fallback: str

    @classmethod
    def fixed(cls, room: str) -> "Choices":
        return cls((name_key(room),), name_key(room))


def for_file(path: str) -> Choices:
    """Its folders from the outermost in, and near the top its own name too."""
    *folders, name = PurePosixPath(path).parts or ("",)
    if folders[:2] == [".github", "workflows"]:
        folders = folders[1:]
    keys = (name_key(folder.lstrip(".")) for folder in folders)
    names = [_ALIASES.get(key, key) for key in keys if key and key not in _CONTAINERS]
    fallback = names[0] if names else "docs" if is_prose(name) else GENERAL
    stem = _TEST_AFFIX.sub("", name_key(name.lstrip(".").partition(".")[0]))
    if len(names) <= 1 and stem and stem not in _PLAIN_STEMS:
        names.append(stem)
    elif names[:1] == ["tests"]:  # The tests of a part belong with that part.
        names = [*names[1:], "tests"]
    return Choices(tuple(dict.fromkeys(names[:_DEEPEST])), fallback)


def for_talk(
    passages: Iterable[Passage],
    wing: str,
    branch: str | None = None,
    title: str | None = None,
    *,
    stands_alone: bool = True,
) -> Choices:
    """What its session is called, then what the words themselves are about.

    What is one turn among many gets a room of its own only in the company of others.
    """
    counts = word_counts(passages)
    for word in name_key(wing).split("-"):
        del counts[word]
    del counts[name_key(wing)]
    session = _of_branch(branch or "", wing) or _of_title(title or "")
    subject, cues = subject_of(counts, least=2) or ("", 0)
    phrase = "".join(key_phrases(counts, most=1, least=3))
    word = max(phrase.split("-"), key=counts.__getitem__)
    # A subject gathers more than a phrase does, and is shared between wings.
    is_narrower = subject in phrase.split("-") or counts[word] > 2 * cues
    about = [phrase, word, subject] if is_narrower else [subject, phrase, word]
    about = [subject if subject.startswith(name) else name for name in about if name]
    names = dict.fromkeys(name_key(one) for one in [session, *about] if one not in _NO_NAMES)
    return Choices(tuple(names), name_key(session or (stands_alone and subject) or GENERAL))


def declared_room(declared: Declared, path: str, text: str) -> str | None:
    """The declared room that the path names, or else the one whose keywords the text has most."""
    places = [name_key(part.partition(".")[0]) for part in reversed(path.split("/"))]
    for place in filter(None, places):
        for name, keywords in declared:
            if name != GENERAL and place in map(name_key, [name, *keywords]):
                return name
    words = _spelt_out(text)
    scores = [
        (-sum(words.count(_spelt_out(word)) for word in {name, *keywords} if word.strip()), name)
        for name, keywords in declared
        if name != GENERAL
    ]
    score, name = min(scores, default=(0, ""))
    return name if score else None


def _spelt_out(text: str) -> str:
    """Every word between spaces of its own, so that counting finds whole words."""
    return "".join(f" {word.removesuffix('s')} " for word in re.findall(r"[^\W_]+", spaced(text)))


def _of_branch(branch: str, wing: str) -> str:
    last = branch.rpartition("/")[2]
    if last.lower() in _TRUNKS or name_key(last) == name_key(wing):
        return ""
    return slug(_TICKET_OR_KIND.sub("", last))


def _of_title(title: str) -> str:
    name = "" if _UNTITLED.fullmatch(title.strip()) else slug(title)
    return "" if name == GENERAL else name
