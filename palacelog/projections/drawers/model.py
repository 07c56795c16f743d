"""A drawer before it is a row: its parts, its gist, and the rooms that it could be in."""

import re
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from palacelog.projections.analyses import cached
from palacelog.results import MessageRef, Work
from palacelog.text.names import GENERAL, MAX_NAME_LENGTH, name_key
from palacelog.text.statements import Statement, find_statements
from palacelog.text.terms import spaced
from palacelog.text.topics import (
    VAGUE_WORDS,
    Passage,
    is_prose,
    key_phrases,
    named_things,
    slug,
    subject_of,
    word_counts,
)

# Judgements: a gist has to fit a line of a closet, and a person's words say more of a subject than
# a reply's.
_MAX_TOPICS = 4
_MAX_ENTITIES = 4
_PERSONAL_WEIGHT = 2.0

# Folders that tell how a project is laid out, and not what a file is about.
_GENERIC_FOLDERS = frozenset(
    """
    src source lib libs pkg packages internal main java kotlin scala python com org net app apps
    include crates modules
    """.split()
)
_ALIASES = {"doc": "docs", "test": "tests", "spec": "tests", "workflows": "ci-pipeline"}
_GENERIC_STEMS = frozenset("init main index mod lib readme conftest util utils common".split())
_TEST_AFFIX = re.compile(r"^tests?-|-(?:tests?|spec)$")
TRUNK_BRANCHES = frozenset("main master develop development dev trunk head default staging".split())
_BRANCH_KINDS = frozenset(
    "feat feature fix fixes bugfix hotfix chore wip patch changes updates tmp temp worktree".split()
)
_BRANCH_VERBS = frozenset(
    "add update implement move a an the and for from in of on to with".split()
)
_MAX_BRANCH_WORDS = 5
_TICKET_OR_KIND = re.compile(rf"(?i)^(?:(?:{'|'.join(sorted(_BRANCH_KINDS))}|[a-z]+-\d+)[-_])+")
_UPDATE_BOTS = ("dependabot/", "renovate/")
# What hosts add to make a branch unique: "-Ab3x", "-8f3a". Neither "-sha256" nor "-OAuth" is that.
_RANDOM_ENDING = re.compile(
    r"-(?=[^\W_]{4,}$)(?:(?=.*\d)[0-9a-f]+|\w*\d[A-Za-z]\w*|\w*[a-z\d][A-Z]\w?|[a-z\d]+[A-Z]\w*)$"
)
# Claude Code names a worktree's branch before it knows the task: "claude/zealous-bohr".
_RANDOM_BRANCH = re.compile(r"claude/[a-z]+-[a-z]+(?:-[0-9a-f]{6})?|worktree-agent-[0-9a-f]+")
_UNTITLED = re.compile(r"(?:new|untitled)(?: \w+)?|conversation|chat|transcript|session", re.I)
_NO_NAMES = {"", *VAGUE_WORDS}
_MAX_CHOICES = 6

FIRST_ASIDE_PART = 500_000
"""The `part` of a drawer of asides, which sorts it after the message whose position it shares."""

CODING = "CODING"
"""Among the names of a `RoomChoices`, it marks a turn of a coding session.

The names after it come from what the turn's tools did.
"""
GUESSED = "GUESSED"
"""Likewise, it marks names that were guessed from a text's words. No room's key has capitals."""

DeclaredRooms = Sequence[tuple[str, Sequence[str]]]
"""The rooms of a project file, each with its keywords."""


class Segment(NamedTuple):
    """A stretch of a drawer's text that is indexed and embedded apart from the rest."""

    start: int
    end: int
    personal: bool
    """Whether these are a person's own words, and not a file's or an assistant's."""


class Gist(NamedTuple):
    """A passage's topics, names and statements. Closets, halls and wake-ups are made of these."""

    topics: Sequence[str] = ()
    entities: Sequence[str] = ()
    statements: Sequence[Statement] = ()
    pasted: Sequence[tuple[int, int]] = ()
    """The spans that nobody in the conversation asserts: what was pasted, approved or asked."""
    forgotten: Sequence[tuple[int, int]] = ()
    """The spans of the statements that were forgotten as quotes."""

    def remembered(self, text: str) -> str:
        """The passage with blanks for what was forgotten, so that spans keep their places."""
        for start, end in self.forgotten:
            text = text[:start] + " " * (end - start) + text[end:]
        return text

    def asserted(self, text: str) -> str:
        """The passage without what was pasted or forgotten."""
        text = self.remembered(text)
        for start, end in reversed(self.pasted):
            text = text[:start] + text[end:]
        return text


@cached
def gist_of(
    text: str,
    messages: Sequence[Segment],
    *,
    is_code: bool = False,
    has_statements: bool = True,
    pasted: Sequence[tuple[int, int]] = (),
) -> Gist:
    """`messages` marks each message of the text, without its speaker's name."""
    parts = [(text[start:end], start, personal) for start, end, personal in messages]
    counts = word_counts(((part, weight_of(own)) for part, _, own in parts), is_code=is_code)
    statements = [
        found._replace(start=found.start + start, end=found.end + start)
        for part, start, personal in (parts if has_statements and not is_code else [])
        if not any(first <= start < last for first, last in pasted)
        for found in find_statements(part, personal=personal)
    ]
    names = named_things("\n".join(part for part, *_ in parts), _MAX_ENTITIES, is_code=is_code)
    return Gist(key_phrases(counts, _MAX_TOPICS), names, statements, pasted)


def weight_of(personal: bool) -> float:
    return _PERSONAL_WEIGHT if personal else 1.0


decode_gist = msgspec.json.Decoder(Gist).decode
decode_segments = msgspec.json.Decoder(list[Segment]).decode


class RoomChoices(NamedTuple):
    """The rooms that a drawer could be in. `projections.rooms` chooses among them."""

    names: tuple[str, ...]
    """In the order in which they are tried."""
    fallback: str

    @classmethod
    def fixed(cls, room: str) -> "RoomChoices":
        return cls((name_key(room),), name_key(room))


def rooms_for_file(path: str) -> RoomChoices:
    """Its folders from the outermost in, and near the top its own name too."""
    *folders, name = PurePosixPath(path).parts or ("",)
    if folders[:2] == [".github", "workflows"]:
        folders = folders[1:]
    keys = (name_key(folder.lstrip(".")) for folder in folders)
    names = [_ALIASES.get(key, key) for key in keys if key and key not in _GENERIC_FOLDERS]
    fallback = names[0] if names else "docs" if is_prose(name) else GENERAL
    stem = _TEST_AFFIX.sub("", name_key(name.lstrip(".").partition(".")[0]))
    if len(names) <= 1 and stem and stem not in _GENERIC_STEMS:
        names.append(stem)
    elif names[:1] == ["tests"]:  # The tests of a part belong with that part.
        names = [*names[1:], "tests"]
    return RoomChoices(tuple(dict.fromkeys(names[:_MAX_CHOICES])), fallback)


@cached
def rooms_for_text(
    passages: Sequence[Passage],
    wing: str,
    branch: str | None = None,
    title: str | None = None,
    *,
    stands_alone: bool = True,
) -> RoomChoices:
    """The session's branch or title first, and then what the words themselves are about.

    Without `stands_alone`, as for a later turn of a conversation, the subject is not the fallback:
    it becomes the room only if enough other drawers share it.
    """
    counts = word_counts(passages)
    for word in name_key(wing).split("-"):
        del counts[word]
    del counts[name_key(wing)]
    session = room_of_branch(branch or "", wing) or _of_title(title or "")
    subject, cues = subject_of(counts, least=2) or ("", 0)
    phrase = "".join(key_phrases(counts, most=1, least=3))
    word = max(phrase.split("-"), key=counts.__getitem__)
    # A subject gathers more than a phrase does, and is shared between wings.
    is_narrower = subject in phrase.split("-") or counts[word] > 2 * cues
    about = [phrase, word, subject] if is_narrower else [subject, phrase, word]
    about = [subject if subject.startswith(name) else name for name in about if name]
    names = dict.fromkeys(name_key(name) for name in [session, *about] if name not in _NO_NAMES)
    return RoomChoices(
        (*names, GUESSED), name_key(session or (stands_alone and subject) or GENERAL)
    )


def declared_room(declared: DeclaredRooms, path: str, text: str) -> str | None:
    """The declared room that the path names, or else the one whose keywords the text has most."""
    places = [name_key(part.partition(".")[0]) for part in reversed(path.split("/"))]
    for place in filter(None, places):
        for name, keywords in declared:
            if name != GENERAL and place in map(name_key, [name, *keywords]):
                return name
    words = _padded_words(text)
    scores = [
        (-sum(words.count(_padded_words(word)) for word in {name, *keywords} if word.strip()), name)
        for name, keywords in declared
        if name != GENERAL
    ]
    score, name = min(scores, default=(0, ""))
    return name if score else None


def _padded_words(text: str) -> str:
    """Every word between spaces of its own, so that counting finds whole words."""
    return "".join(f" {word.removesuffix('s')} " for word in re.findall(r"[^\W_]+", spaced(text)))


def room_of_branch(branch: str, wing: str) -> str:
    """What a branch is about, less its owner, kind, ticket and random ending. It may be nothing."""
    if branch.startswith(_UPDATE_BOTS):
        return "dependencies"
    if _RANDOM_BRANCH.fullmatch(branch):
        return ""
    *above, last = branch.split("/")
    if above and not re.search(r"[^\W\d_]{2}", last):  # As in "release/1.2".
        last = above[-1]
    if last.lower() in TRUNK_BRANCHES or name_key(last) == name_key(wing):
        return ""
    words = re.findall(r"[^\W_]+", _TICKET_OR_KIND.sub("", _RANDOM_ENDING.sub("", last)).lower())
    # Its own words are what a developer knows it by, so only its ends are trimmed.
    words = list(dropwhile(_says_nothing, words))[:_MAX_BRANCH_WORDS]
    while words and _says_nothing(words[-1]):
        words.pop()
    name = name_key("-".join(words))[:MAX_NAME_LENGTH]
    return "" if name in _NO_NAMES else name


def _says_nothing(word: str) -> bool:
    return word.isdigit() or word in _BRANCH_KINDS or word in _BRANCH_VERBS


def _of_title(title: str) -> str:
    name = "" if _UNTITLED.fullmatch(title.strip()) else slug(title)
    return "" if name == GENERAL else name


class ProposedFact(NamedTuple):
    """A fact that a model read from a drawer, with that drawer's time."""

    subject: str
    predicate: str
    object: str
    drawer: str
    time: str


class Suggested(NamedTuple):
    """The rules and replacements that a model read from drawers, in those drawers' words."""

    rules: Sequence[tuple[str, str, str]]
    """Each is a drawer, a quote and the drawer's time."""
    replacements: Sequence[tuple[str, str, str, str]]


decode_suggested = msgspec.json.Decoder(Suggested).decode


class ComposedDrawer(NamedTuple):
    """A drawer as its events make it, before it is a row."""

    id: str
    kind: str
    wing: str
    rooms: RoomChoices
    has_stated_room: bool
    time: str
    whole: str
    """The file, conversation or note that the drawer is a part of."""
    text: str
    segments: Sequence[Segment]
    gist: Gist = Gist()
    context: str = ""
    """Words that help to find the drawer and are not in it, such as its file's path."""
    hall: str | None = None
    source: str | None = None
    line: int | None = None
    end_line: int | None = None
    session: str | None = None
    session_title: str | None = None
    is_title_by_model: bool = False
    branch: str | None = None
    commit: str | None = None
    paths: Sequence[str] = ()
    """The files that a commit changed, under their old names too."""
    position: int = 0
    end_position: int = 0
    part: int = 0
    messages: Sequence[MessageRef] = ()
    agent: str | None = None
    extract: bool = False
    label: str | None = None
    title: str | None = None
    work: Work | None = None
    also_hidden_by: str | None = None
    part_ids: Sequence[str] = ()
    """Of the parts of messages that it shows. Forgetting any of them hides it."""
    cites: str | None = None
    by_model: bool = False
    is_coding: bool = False
    """Whether it was said in a session with a coding assistant."""
    proposed: Sequence[ProposedFact] = ()
    suggested: Suggested | None = None
    former_id: str | None = None
    pinned: bool = False
    is_hidden: bool = False
    is_weak: bool = False
    """Of a quote that is not worth showing."""

    @property
    def hidden_by(self) -> list[str]:
        """The ids of the forgets that would hide it."""
        return [*filter(None, [self.id, self.cites, self.also_hidden_by]), *self.part_ids]
