"""Which events a purge erases, what it has to state again, and what it marks."""

import os
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import TypeVar

from msgspec.structs import replace

from palacelog.ledger.drafts.base import IMPORTS, Entry, Live, Marks
from palacelog.ledger.drafts.chats import CODING_FORMATS
from palacelog.ledger.drafts.commits import lasting_id
from palacelog.ledger.drafts.packing import rest_of, slices_of
from palacelog.ledger.drafts.summaries import objection
from palacelog.ledger.events import (
    TYPES,
    ChunkMined,
    CommitMined,
    ConversationMined,
    DrawerOverride,
    EditMade,
    Event,
    FileMined,
    FileText,
    ForgetSet,
    HandoffWritten,
    HookHeard,
    IdentitySet,
    MemoryImported,
    MessageMined,
    Name,
    Payload,
    PurgeDone,
    ReplacementSet,
    Retracted,
    RuleJudged,
    SessionSeen,
    SummaryWritten,
    TripleStated,
    TurnPart,
    WholeSource,
    Wing,
    fields_holding,
)
from palacelog.ledger.marks import Passage, found_among, marking, passages_of
from palacelog.ledger.mentions import naming, of_kinds, with_words
from palacelog.ledger.store import Ledger
from palacelog.text.authorship import RETELLINGS
from palacelog.text.names import make_id
from palacelog.text.wording import folded, unwrapped, word_spans, words_of

Finder = Callable[[str, bool], bool]
"""Whether a text holds what is to go. The flag says that it is a part of a project file."""

_P = TypeVar("_P", bound=Payload)
_OnBranch = MessageMined | HookHeard | CommitMined

# How many of a purged chunk's longest lines are marked. A judgement: more lines recognise the chunk
# after more edits, but each costs a slow hash and may keep out other text that shares it.
_LINES_MARKED = 3
# With more passages than this, each erased text is marked as one. A judgement: every process that
# appends has to read all marks.
_MAX_PASSAGES = 5000
_MIN_MATCH_LETTERS = 3


def unfinished_purge(ledger: Ledger) -> bool:
    """Whether erased text may still be in the ledger's free pages, an index or a backup."""
    done = ledger.layout.state / "purged"
    return str(ledger.last_purge()).encode() != (done.read_bytes() if done.exists() else b"0")


class Match:
    """A text to purge, in any of the forms that `folded` makes alike."""

    def __init__(self, text: str) -> None:
        self.wanted = folded(text)
        self._longest = max(self.wanted.split(), key=len, default="")

    def is_in(self, text: str) -> bool:
        plain = folded(text)
        return self._longest in plain and (
            self.wanted in plain or self.wanted in folded(unwrapped(text))
        )

    def passages(self, texts: Iterable[str]) -> set[Passage]:
        """Its words, and the longer words that it was found inside of."""
        found = {tuple(words_of(self.wanted))}
        for text in map(folded, texts):
            spans, start = word_spans(text) if self.wanted in text else [], -1
            while (start := text.find(self.wanted, start + 1)) >= 0:
                end = start + len(self.wanted)
                touched = spans[bisect(spans, start, key=itemgetter(1)) : bisect(spans, (end,))]
                found.add(tuple(text[first:after] for first, after in touched))
        return {words for words in found if sum(map(len, words)) >= _MIN_MATCH_LETTERS}

    def chunks_across(self, events: Iterable[Event]) -> set[str]:
        """The ids of the chunks that each hold a part of it, in any version of their file."""
        reach = 4 * len(self.wanted) + 100  # Folding shortens a text, by its indentation mostly.
        edges: dict[str, str] = {}
        found: set[str] = set()
        tried = set()
        for _, _, payload in events:
            if isinstance(payload, ChunkMined):
                text = payload.text
                is_short = len(text) <= 2 * reach
                edges[payload.id] = text if is_short else f"{text[:reach]}\0{text[-reach:]}"
            elif isinstance(payload, FileMined):
                ids = [id for id, _, _ in payload.chunks if id in edges]
                for first in range(len(ids)):
                    for run in _runs_from(ids, first, edges, reach):
                        if run not in tried and self._needs_all([edges[id] for id in run]):
                            found.update(run)
                        tried.add(run)
        return found

    def _needs_all(self, texts: list[str]) -> bool:
        whole, *shorter = ("\n".join(part) for part in (texts, texts[1:], texts[:-1]))
        return self.is_in(whole) and not any(map(self.is_in, shorter))


def _runs_from(
    ids: list[str], first: int, texts: dict[str, str], reach: int
) -> Iterator[tuple[str, ...]]:
    """Two or more neighbours, as long as those between the ends are within `reach`."""
    for last in range(first + 1, len(ids)):
        yield tuple(ids[first : last + 1])
        if (reach := reach - len(texts[ids[last]])) < 0:
            return


@dataclass
class Targets:
    """What a purge was asked to erase. A payload that matches any field is erased."""

    keys: set[str] = field(default_factory=set)
    wholes: set[str] = field(default_factory=set)
    """Files and conversations."""
    turns: set[str] = field(default_factory=set)
    places: set[tuple[str, int, bool]] = field(default_factory=set)
    """Messages, by their turn, their position and whether they are asides."""
    summaries: set[SummaryWritten] = field(default_factory=set)
    """Summaries whose sources an earlier purge erased."""
    finder: Finder | None = None
    match: Match | None = None
    """What the finder looks for, if that is one text."""
    also: Callable[[Payload], bool] | None = None


class PurgePlan:
    """Works out everything that a purge changes, without writing.

    The constructor chooses the events that match the targets. `follow` then adds those that refer
    to them, once the views have said which drawers are affected. A payload that only has to lose a
    field, such as a conversation's title, is erased and appended again without it. `entries` gives
    what to append: the list of erased events, those replacements, and the marks that keep the text
    from being mined again.
    """

    def __init__(self, ledger: Ledger, targets: Targets) -> None:
        self.erased: dict[int, Event] = {}
        self.targets = targets
        self._ledger = ledger
        self._marked: dict[str, set[str] | None] = defaultdict(set)
        self._restated: dict[str, Entry] = {}
        files = of_kinds(ledger, ChunkMined, FileMined)
        self._across = targets.match.chunks_across(files) if targets.match else set()
        chosen = [
            event
            for event in self._candidates()
            if event.payload
            and not isinstance(event.payload, SummaryWritten)
            and self._is_chosen(event.payload)
        ]
        for event in chosen:
            self._choose(event)
        if any(isinstance(payload, CommitMined) for payload in self.payloads()):
            self._choose_copies()
        self._choose_summaries()
        self._choose_retellings()

    def payloads(self) -> list[Payload]:
        return [event.payload for event in self.erased.values() if event.payload]

    def follow(self, vanishing: set[str], changing: set[str]) -> None:
        """Add what refers to erased events, given the drawers that vanish or lose text.

        Many ids are hashes of a text, so an event that holds one would let that text be guessed.
        """
        said = [payload for payload in self.payloads() if isinstance(payload, MessageMined)]
        twins = {(payload.turn, payload.role) for payload in said}
        overrides = [kind for kind in TYPES.values() if issubclass(kind, DrawerOverride)]
        keys = {kind.key_of(id) for kind in overrides for id in vanishing}
        keys |= {EditMade.key_of(id) for id in changing}
        keys |= {RuleJudged.key_of(id) for id in vanishing}  # A note's rule has its id.
        keys |= {
            link.key
            for _, _, link in of_kinds(self._ledger, ReplacementSet)
            if isinstance(link, ReplacementSet)
            and ({link.old, link.new} & vanishing or (link.statements and link.old in changing))
        }
        keys |= {ForgetSet.key_of(rest_of(turn)) for turn in self.targets.turns}
        keys |= {
            ForgetSet.key_of(ForgetSet.part_id(message.id, piece.parts.start))
            for message in said
            if message.turn in self.targets.turns
            for piece in slices_of(message)
        }
        for chat in self.payloads():
            if isinstance(chat, ConversationMined) and chat.id in self.targets.wholes:
                ids = ForgetSet.session_id(chat.session, chat.id), ForgetSet.title_id(chat.id)
                keys.update(map(ForgetSet.key_of, ids))
        named = {*map(_id_in, keys), *(turn for turn, _ in twins)}
        for event in naming(self._ledger, named | self.targets.wholes | self.targets.turns):
            if not (payload := event.payload) or event.number in self.erased:
                continue
            is_twin = isinstance(payload, HookHeard) and (payload.turn, payload.role) in twins
            if payload.key in keys or is_twin or self._is_in_target(payload):
                self._erase(event)
        heard = self.targets.turns | {
            payload.id for payload in self.payloads() if isinstance(payload, HookHeard)
        }
        for event in naming(self._ledger, vanishing | heard):
            if event.payload and event.number not in self.erased:
                self._restate(event, _without(event.payload, vanishing, heard))

    def entries(self, live: Live) -> Iterator[Entry]:
        erased = sorted(
            (event.header.origin, event.header.sequence) for event in self.erased.values()
        )
        yield Entry(PurgeDone(id=os.urandom(10).hex(), events=tuple(erased)))
        yield from self._restated.values()
        for source, texts in self._marked.items():
            yield from map(Entry, Marks(source, live).setting(texts))
        if passages := self._passages[0]:
            yield Entry(marking(passages))

    def names_with_match(self) -> Counter[str]:
        """How often the text stays in each kind of name, which a purge does not change."""
        match = self.targets.match
        return Counter(
            name
            for payload in (self._staying(self._ledger.scan()) if match else ())
            for name in fields_holding(type(payload), Name, Wing)
            if match and (value := getattr(payload, name)) and match.is_in(str(value))
        )

    def leaves_copies(self) -> bool:
        """Whether some of the erased words are also in events that stay."""
        return bool(self._passages[1])

    @cached_property
    def _passages(self) -> tuple[set[Passage], set[Passage]]:
        """What is kept out of the whole palace, and what would be but stays elsewhere.

        That is the matched words, or else all that is erased. It is read only after `follow`.

        Words that stay elsewhere in the ledger are left unmarked. They are either ordinary, like a
        licence, or not meant, and marking them would change their own source at its next mine.
        What another finder found needs no marks: the filter or earlier marks know it.
        """
        erased = set(_texts(self.payloads()))
        if match := self.targets.match:
            passages = match.passages(erased)
        elif self.targets.finder:
            return set(), set()
        else:
            divided = {text: parts for text in erased if (parts := passages_of(text))}
            passages = set(chain.from_iterable(divided.values()))
            if len(passages) > _MAX_PASSAGES:
                passages = {tuple(words_of(text)) for text in divided}
        staying = found_among(passages, _texts(self._staying(with_words(self._ledger, passages))))
        return passages - staying, staying

    def _staying(self, events: Iterable[Event]) -> Iterator[Payload]:
        yield from (entry.payload for entry in self._restated.values())
        for number, _, payload in events:
            if payload and number not in self.erased:
                yield payload

    def _candidates(self) -> Iterator[Event]:
        """The events that `_is_chosen` may accept."""
        targets = self.targets
        if targets.finder or targets.match or targets.also:
            return self._ledger.scan()
        ids = {*map(_id_in, targets.keys), *(turn for turn, _, _ in targets.places)}
        return naming(self._ledger, ids | targets.wholes | targets.turns)

    def _is_chosen(self, payload: Payload) -> bool:
        targets = self.targets
        return (
            payload.key in targets.keys
            or (isinstance(payload, ChunkMined) and payload.id in self._across)
            or self._is_in_target(payload)
            or (
                isinstance(payload, MessageMined | HookHeard)
                and (payload.turn, payload.position, payload.is_aside) in targets.places
            )
            or bool(targets.also and targets.also(payload))
            or any(self._found_in(payload))
        )

    def _is_in_target(self, payload: Payload) -> bool:
        return payload.part_of() in self.targets.wholes or (
            isinstance(payload, TurnPart) and payload.turn in self.targets.turns
        )

    def _found_in(self, payload: Payload) -> Iterator[str]:
        """The names of the fields that hold the text to be erased."""
        if finder := self.targets.finder:
            from_files = fields_holding(type(payload), FileText)
            for name in payload.text_fields():
                if (text := payload.searched_text(name)) and finder(text, name in from_files):
                    yield name

    def _choose(self, event: Event) -> None:
        payload, wholes = event.payload, self.targets.wholes
        if isinstance(payload, WholeSource) and payload.id in wholes:
            self._marked[payload.id] = None
        elif isinstance(payload, ConversationMined):
            found = list(self._found_in(payload))
            if self.targets.also and self.targets.also(payload):  # It has turns in other wings.
                found = [name for name in payload.text_fields() if getattr(payload, name)]
            self._mark(payload.id, (getattr(payload, name) for name in found))
            self._restate(event, replace(payload, **dict.fromkeys(found)))
            return
        elif isinstance(payload, _OnBranch) and self._is_only_its_branch(payload):
            self._restate(event, replace(payload, branch=None))
            return
        elif isinstance(payload, ChunkMined) and payload.file not in wholes:
            self._mark(payload.file, self._lines_to_mark(payload.text))
        elif isinstance(payload, MemoryImported) or (
            isinstance(payload, IdentitySet) and event.header.action == "import"
        ):
            self._mark(IMPORTS, [payload.text])
        elif isinstance(payload, TripleStated) and event.header.action == "import":
            self._mark(IMPORTS, [f"{payload.subject} {payload.predicate} {payload.object}"])
        elif isinstance(payload, TurnPart) and payload.conversation not in wholes:
            self._mark_in_turn(payload)
        self._erase(event)

    def _choose_copies(self) -> None:
        """Mark the erased commits. Unless a text was looked for, their other hashes go too."""
        alike = defaultdict(list)
        names: dict[int, list[str]] = {}
        for event, commit in _of_kind(of_kinds(self._ledger, CommitMined), CommitMined):
            lasting = lasting_id(commit, datetime.fromisoformat(event.header.happened_at))
            names[event.number] = [commit.id, lasting]
            successors = [commit.successor] if commit.fate == "rewritten" else []
            for name in (commit.id, lasting, *map(CommitMined.id_of, filter(None, successors))):
                alike[name].append(event)
        erased = [n for n in names if n in self.erased and not self._is_restated(n)]
        for number in erased:  # It grows, as a commit may have been rewritten many times.
            for name in names[number]:
                self._marked[name] = None
                for event in () if self.targets.finder else alike.pop(name, ()):
                    self._erase(event)
                    erased.append(event.number)

    def _is_restated(self, number: int) -> bool:
        payload = self.erased[number].payload
        return bool(payload and payload.key in self._restated)

    def _choose_summaries(self) -> None:
        """A summary may retell erased text in any words, so it goes with whatever it was made of.

        What is left of its session may be summarised again, unless the summary was unwanted.
        """
        payloads = self.payloads()
        turns = {payload.turn for payload in payloads if isinstance(payload, TurnPart)}
        edited = {payload.id for payload in payloads if isinstance(payload, EditMade)}
        for event, summary in _of_kind(of_kinds(self._ledger, SummaryWritten), SummaryWritten):
            follows = (
                summary in self.targets.summaries
                or not turns.isdisjoint(summary.turns)
                or not edited.isdisjoint(summary.drawers)
            )
            if follows or self._is_chosen(summary):
                is_named = not follows or summary.key in self.targets.keys
                if is_named or objection(self._ledger, summary.id) not in (None, "edited"):
                    self._marked[summary.id] = None
                self._erase(event)

    def _is_only_its_branch(self, message: _OnBranch) -> bool:
        return bool(message.branch) and not self._is_chosen(replace(message, branch=None))

    def _choose_retellings(self) -> None:
        """A recap or a handoff goes with anything said or done before it in its conversation."""
        turns = set()
        since: dict[str, datetime] = {}
        for _, header, part in self.erased.values():
            if isinstance(part, TurnPart) and part.key not in self._restated:
                time = datetime.fromisoformat(header.happened_at)
                since[part.conversation] = min(time, since.get(part.conversation, time))
                turns.add(part.turn)
        for event in naming(self._ledger, {*since, *turns}):
            message = event.payload
            if isinstance(message, HandoffWritten):
                retells = not turns.isdisjoint(message.turns)
            elif isinstance(message, MessageMined) and message.origin in RETELLINGS:
                retells = False
            else:
                continue
            first = since.get(message.conversation or "")
            if retells or (first and first <= datetime.fromisoformat(event.header.happened_at)):
                self._erase(event)

    def _mark_in_turn(self, payload: TurnPart) -> None:
        if not isinstance(payload, MessageMined | HookHeard):
            self._mark(payload.conversation, [payload.id])
            return
        self._mark(payload.conversation, [payload.text])
        if isinstance(payload, MessageMined) and payload.source_id:
            self._marked[payload.id] = None  # A forked session has it under the same id.
        whole = self._ledger.live(ConversationMined, payload.conversation)
        is_prompt = payload.role == "user" and not payload.is_aside
        is_prompt = is_prompt and bool(whole and whole.format in CODING_FORMATS)
        opens = payload.turn == payload.id and not getattr(payload, "source_id", None)
        if is_prompt or opens:  # Every event of the turn holds its id, a hash of this text.
            self.targets.turns.add(payload.turn)

    def _lines_to_mark(self, chunk: str) -> list[str]:
        lines, finder = chunk.split("\n"), self.targets.finder
        found = [line for line in lines if finder and finder(line, True)]
        return found or sorted(lines, key=lambda line: -len(line.strip()))[:_LINES_MARKED]

    def _mark(self, source: str, texts: Iterable[str]) -> None:
        if (marked := self._marked[source]) is not None:
            marked.update(text for text in texts if text.strip())

    def _erase(self, event: Event) -> None:
        """Erasing a key's latest value erases the older ones too, or one of them would be live."""
        self.erased[event.number] = event
        versions = self._ledger.versions(event.payload.key) if event.payload else []
        last = next((event for event in versions if not isinstance(event.payload, Retracted)), None)
        if last and last.number == event.number:
            self.erased |= {event.number: event for event in versions}

    def _restate(self, event: Event, payload: Payload) -> None:
        if payload != event.payload:
            self.erased[event.number] = event
            if self._ledger.versions(payload.key)[0].number == event.number:
                then = datetime.fromisoformat(event.header.happened_at)
                self._restated[payload.key] = Entry(payload, then, is_forced=True)


def _id_in(key: str) -> str:
    return key.partition(":")[2]


def _of_kind(events: Iterable[Event], kind: type[_P]) -> Iterator[tuple[Event, _P]]:
    return ((event, event.payload) for event in events if isinstance(event.payload, kind))


def _texts(payloads: Iterable[Payload]) -> Iterator[str]:
    return (payload.searched_text(name) for payload in payloads for name in payload.text_fields())


def _without(payload: Payload, drawers: set[str], heard: set[str]) -> Payload:
    """The payload without its references to erased drawers, turns and captured messages."""
    if isinstance(payload, FileMined):
        return replace(
            payload, chunks=tuple(chunk for chunk in payload.chunks if chunk[0] not in drawers)
        )
    if isinstance(payload, SessionSeen) and not heard.isdisjoint([payload.turn, payload.last]):
        return replace(payload, turn=make_id("turn", payload.session), last=None)
    if isinstance(payload, ForgetSet) and payload.follows in drawers:
        return replace(payload, follows=None)
    if isinstance(payload, TripleStated) and payload.source in drawers:
        return replace(payload, source=None)
    return payload
