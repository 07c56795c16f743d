"""The one gate in: whether a turn is stored, and in which wing.

`decide` answers that from the visits of a turn, which are the folders that its messages and tool
calls were in, and from nothing else. `GateIn` collects the visits: for a hook one signal at a time,
and for a checkpoint, a sweep, the backfill, a watch or a mine from the whole transcript.

Whether something was said in a pause is worked out by `ledger/pauses.py` and `paused_turns.py`, and
is passed in.

Two checks come later, because they need the ledger as it is when the draft is appended. What was
forgotten or purged is left out inside the append's transaction, by `entries` in
`ledger/drafts/chats.py`. And a hook that could not read the ledger may have missed a pause, so the
spool looks for one when it is drained.

A capture hook loads this module, so it imports nothing heavy. Finding a folder's project is slow,
and is passed in as `locate`.
"""

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from palacelog.layout import SUMMARY_RUN, Layout, private_file
from palacelog.ledger.drafts.chats import (
    ConversationDraft,
    HookDraft,
    MessageDraft,
    ToolDraft,
    conversation_id,
)
from palacelog.ledger.events import ConversationMined, ProjectLocated, TurnPlace
from palacelog.ledger.store import Ledger
from palacelog.settings import Settings
from palacelog.text.authorship import RETELLINGS, opens_turn
from palacelog.text.names import make_id
from palacelog.text.paths import (
    is_absolute,
    is_on_this_disk,
    is_within,
    matches_folder,
    resolved,
    words_of,
)

EXCLUDED = "a turn in an excluded project"
PAUSED = "a turn during a pause"
UNKNOWN = "a turn whose project is unknown, and may be excluded"
UNRECORDED = "something that was private, or said during a pause"
TWO_CONFIDENTIAL = "a turn in two confidential projects"

# A judgement: how long after a transcript's last line the tool call on it may still be running.
LONGEST_CALL = timedelta(minutes=10)


class Site(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The project around a folder, or else the folder itself."""

    wing: str
    folder: str | None
    is_project: bool = False
    """Git or a manifest says so."""
    is_absent: bool = False
    """It is not on this machine, so only its path can say what it is."""
    is_scratch: bool = False
    """It lies among the system's temporary files."""
    is_confidential: bool = False
    location: ProjectLocated | None = None
    problem: str | None = None


Kind = Literal["home", "prompt", "said", "ran", "edited", "touched", "unrecorded"]
"""`unrecorded` is no place. It notes that the assistant has heard more than was stored."""


class Visit(Struct, frozen=True, omit_defaults=True):
    """One folder that a turn was in. A visit that withholds the turn does not name its folder."""

    kind: Kind
    folder: str | None = None
    site: Site | None = None
    withheld: str | None = None
    """Why the turn may not be stored."""
    time: float = 0

    @property
    def restricts(self) -> bool:
        return bool(self.withheld or (self.site and self.site.is_confidential))


Locate = Callable[[str | None, str | None], Site]
"""Gives the site of a folder, and of the repository's remote if a transcript names one."""


def decide(visits: Sequence[Visit], home: Site) -> Site | str:
    """The site at which a turn is filed, or the reason why it is not stored.

    `home` is where the session began. The first of these rules that applies settles it:

    1. One visit to an excluded folder, or in a pause, withholds the turn, since its reply retells
       what was done there.
    2. For the same reason, one visit to a confidential project takes the whole turn there. With
       two such projects, either wing would tell of the other, so the turn is withheld.
    3. The turn goes where its work was done: to the project with the most edits, else with the
       most tool calls, else to that of its last message. The prompt's folder counts least, since
       it is where the turn before ended. Reading a file elsewhere moves nothing.
    4. A turn that was in no project stays at home.
    """
    if reason := next((visit.withheld for visit in visits if visit.withheld), None):
        return reason
    sites = [(visit.kind, visit.site) for visit in visits if visit.site and visit.kind != "home"]
    if confidential := {site.wing: site for _, site in sites if site.is_confidential}:
        if len(confidential) > 1:
            return TWO_CONFIDENTIAL
        (site,) = confidential.values()
        return home if home.is_confidential and home.wing == site.wing else site
    entered = list(dict.fromkeys(site for kind, site in sites if kind in ("prompt", "said", "ran")))
    # A turn makes hundreds of visits to a few sites.
    project_of = {site: _project_of(site, home, entered) for site in {site for _, site in sites}}
    for kinds in (("edited",), ("ran",), ("prompt", "said")):
        found = (project_of[site] for kind, site in sites if kind in kinds)
        if projects := list(filter(None, found))[::-1]:
            return projects[0] if "said" in kinds else Counter(projects).most_common(1)[0][0]
    return home


def _project_of(site: Site, home: Site, entered: Sequence[Site]) -> Site | None:
    """The project that work at a site counts for. None for a folder that a turn merely visits."""
    if not site.folder or (site.is_scratch and not home.is_scratch):
        return None
    if home.folder and (home.is_project or home.is_absent) and is_within(site.folder, home.folder):
        return home
    if site.is_project:
        return site
    if not site.is_absent:
        return None
    # Of folders that are not here, the outermost that the turn entered is taken for the project.
    around = (
        other
        for other in entered
        if other.is_absent
        and other.folder
        and "/." not in other.folder
        and is_within(site.folder, other.folder)
        and not (home.folder and is_within(home.folder, other.folder))
    )
    return min(around, key=lambda other: len(other.folder or ""), default=None)


class Course(Struct, frozen=True, kw_only=True):
    """All that the gate has to know of a conversation's earlier turns to go on without them."""

    home: str
    begins_at_home: bool
    begins_withheld: bool
    begins_confidential: bool
    has_left_home: bool = False
    has_paused: bool = False
    is_restricted: bool = False
    """A turn was withheld, other than for a pause, or went to another, confidential wing."""
    is_sensitive: bool = False
    """A recap could retell something of them that has to be kept out of it."""
    until: float = 0
    """When the last of them ended."""
    restricted_until: float = 0
    """When the last one ended that restricts its subagents."""


class Admitted(NamedTuple):
    draft: ConversationDraft | None
    """None when every turn was withheld."""
    withheld: Counter[str]
    """How many turns were, by reason."""
    sites: list[Site]
    """Where the others go."""
    home: str = ""
    courses: Mapping[int, Course] = {}
    """By the index of its first message, the course up to each turn at which one could go on."""
    restricted: Sequence[tuple[float, float, int]] = ()
    """The start and end of each turn that restricts its subagents, and by how many visits."""


class _Span(NamedTuple):
    """When a turn was under way, and its visits that restrict it."""

    start: float
    end: float
    visits: list[Visit]


class GateIn:
    def __init__(
        self, layout: Layout, ledger: Ledger | None, settings: Settings, locate: Locate
    ) -> None:
        self._layout = layout
        self._ledger = ledger
        self._settings = settings
        self._locate = locate
        self._sites: dict[str | None, Site] = {}
        self._exclusions: dict[str, bool] = {}
        self._spans: dict[str | None, list[_Span]] = {}

    def is_excluded(self, *folders: str | None) -> bool:
        for folder in filter(None, folders):
            if folder not in self._exclusions:
                is_own_run = folder.rstrip("/\\").endswith(SUMMARY_RUN)
                globs = self._settings.exclude_projects
                self._exclusions[folder] = is_own_run or matches_folder(folder, globs)
            if self._exclusions[folder]:
                return True
        return False

    def site_at(self, folder: str | None) -> Site:
        """Of a folder that `admit_signal` has met, it costs nothing."""
        return self._site(folder)

    def site_for_note(self, folder: str) -> Site | None:
        """The confidential site that takes a note or a fact made in a folder, if it names no wing.

        A person asks for these to be kept, so neither an exclusion nor a pause stops them.
        """
        site = self._site(folder)
        return site if site.is_confidential else None

    def admit_commit(self, top: str, paths: Iterable[str], *, is_paused: bool) -> Site | str:
        """Where a commit of the repository at `top` is filed, or why it is not stored.

        Its message tells of all that it changed, so it is decided like a turn that touched those.
        """
        visits = [Visit("said", withheld=PAUSED) if is_paused else self._visit("said", top)]
        if self._settings.exclude_projects or self._settings.confidential_wings:
            for folder in {posixpath.dirname(f"{top}/{path}") for path in paths}:
                if self._settings.confidential_wings or self.is_excluded(folder):
                    visits.append(self._visit("touched", folder))
        return decide(visits, self._site(top))

    def admit_memory(self, folder: str | None, *, is_paused: bool) -> Site | str:
        """Where a note goes that a host keeps for a project, or why it is not stored."""
        if is_paused:
            return PAUSED
        if not folder and (self._settings.exclude_projects or self._settings.confidential_wings):
            return UNKNOWN
        return decide([self._visit("said", folder)], self._site(folder))

    def admit_handoff(
        self, conversations: Iterable[str], folder: str | None, *, is_paused: bool
    ) -> Site | str:
        """Where a handoff that is made in `folder` goes, or why it is not stored.

        It may retell its whole session, so it is decided like one turn with all of its visits.
        """
        heard = [visit for id in conversations for visit in _Trail(self._layout, id).visits]
        if is_paused:
            return PAUSED
        if any(visit.kind == "unrecorded" for visit in heard):
            return UNRECORDED
        if not (folder or heard) and self._settings.exclude_projects:
            return UNKNOWN
        visits = [*heard, self._visit("said", folder)]
        if self.is_excluded(*(visit.folder for visit in heard)):  # Since hooks saw it.
            return EXCLUDED
        return decide([visit for visit in visits if visit.restricts], self._site(folder))

    def admit_signal(
        self, draft: HookDraft, roots: Sequence[str], *, is_paused: bool
    ) -> HookDraft | None:
        """What may be stored of one thing that a hook heard, in a workspace of these `roots`.

        A hook sees only the turn so far, whose visits are kept in the session's trail.
        """
        trail = _Trail(self._layout, conversation_id(draft.host, draft.session))
        turn = [] if draft.opens_turn else trail.turn()
        # Where confidentiality is at stake, a folder is looked at afresh in every turn.
        known = turn if self._settings.confidential_wings else trail.visits
        self._sites |= {visit.folder: visit.site for visit in known if visit.site}
        visits = self._visits_of_signal(draft, roots)
        if (is_paused and draft.kind not in ("seen", "end")) or "<private" in draft.text.lower():
            trail.add([Visit("unrecorded")], trail.visits)
        if is_paused:
            # The turn may go on after the pause, and retell what this call has done.
            if draft.tool and any(visit.restricts for visit in visits):
                trail.add([Visit("said", withheld=PAUSED)], turn)
            return None
        held = self._held(draft.host, draft.session)
        is_in_turn = draft.kind not in ("seen", "end")
        if visits[0].withheld and not is_in_turn:
            # The session's other turns still need their checkpoint.
            return replace(draft, cwd=None) if held else None
        if is_in_turn and any(visit.withheld for visit in (*turn, *visits)):
            trail.add((visit for visit in visits if visit.withheld or visit.kind == "prompt"), turn)
            return None
        cwd = held.cwd if held else trail.home() or draft.cwd
        home = self._site(cwd)
        trail.add([*(visits if is_in_turn else ()), Visit("home", cwd, home)], turn)
        verdict = decide([*turn, *visits], home) if is_in_turn else home
        if isinstance(verdict, str):
            return None
        return replace(
            draft,
            wing=home.wing,
            cwd=cwd,
            branch=draft.branch
            if draft.branch and verdict.wing == self._site(draft.cwd).wing
            else None,
            location=verdict.location if held or trail.home() else home.location,
            place=_place(draft.host, draft.session, verdict, cwd if verdict == home else None),
        )

    def _visits_of_signal(self, draft: HookDraft, roots: Sequence[str]) -> list[Visit]:
        kind: Kind = "prompt" if draft.opens_turn else "said"
        now = draft.time.timestamp()
        if self.is_excluded(*roots):  # A transcript does not list them.
            return [Visit(kind, withheld=EXCLUDED, time=now if kind == "said" else 0)]
        visits = [self._visit(kind, draft.cwd)]
        if self._settings.confidential_wings:
            visits += (self._visit("touched", root) for root in roots)
        if draft.tool:
            used = self._visits_of_tool(draft.tool, draft.cwd)
            visits += (replace(visit, time=now) if visit.restricts else visit for visit in used)
        return visits

    def admit_conversation(
        self,
        draft: ConversationDraft,
        remote: str | None,
        paused: Container[int],
        *,
        needs_folder: bool = False,
        earlier: Course | None = None,
    ) -> Admitted:
        """What may be stored of a transcript, with each turn's place.

        `paused` has the positions of what was said in a pause. A withheld message is emptied, which
        keeps the positions of the others. With `needs_folder`, a turn that names no folder is
        withheld if any project is excluded. With `earlier`, the draft has only the later turns.
        """
        self._sites = {draft.cwd: self._locate(draft.cwd, remote)} if draft.cwd or remote else {}
        turns = _turns(draft.messages)
        visits, spans = self._visits_of_turns(draft, turns, needs_folder=needs_folder)
        restricted = [(span.start, span.end, len(span.visits)) for span in spans if span.visits]
        starts = list(accumulate(map(len, turns), initial=0))
        for start, of_turn in zip(starts, visits, strict=False):
            if start in paused:
                of_turn.append(Visit("said", withheld=PAUSED))
        reasons = [decide(of_turn, _NOWHERE) for of_turn in visits]
        withheld = Counter(reason for reason in reasons if isinstance(reason, str))
        first = next((n for n, reason in enumerate(reasons) if isinstance(reason, Site)), None)
        if first is None and not earlier:
            return Admitted(None if withheld else draft, withheld, [], restricted=restricted)
        first = 0 if earlier else first or 0

        held = self._held(draft.format, draft.session, draft.agent)
        begun = turns[first][0].folder or draft.cwd if first else draft.cwd
        cwd = (held and held.cwd) or begun
        home = self._site(cwd) if cwd or remote else _NOWHERE
        verdicts = [decide(of_turn, home) for of_turn in visits]
        sites = list(dict.fromkeys(site for site in verdicts if isinstance(site, Site)))
        stated = draft.filing.wing or (held.wing if held and held.is_wing_stated else None)
        messages: list[MessageDraft] = []
        for turn, verdict in zip(turns, verdicts, strict=True):
            if isinstance(verdict, str):
                messages += map(_emptied, turn)
            elif verdict == home and not (stated and home.is_confidential):
                messages += turn
            else:
                site = verdict
                if stated and not verdict.is_confidential:
                    site = replace(verdict, wing=stated)
                place = _place(draft.format, draft.session, site, cwd if verdict == home else None)
                messages += (replace(message, place=place) for message in turn)

        filing = draft.filing
        if home is not _NOWHERE:
            wing = home.wing if home.is_confidential else filing.wing
            filing = replace(filing, default_wing=home.wing, wing=wing)
        course = earlier or Course(
            home=_signature(home),
            begins_at_home=not first and (begun == cwd or self._site(begun) == home),
            begins_withheld=bool(first),
            begins_confidential=bool(begun) and self._site(begun).is_confidential,
        )
        courses = {}
        sensitive = 0 if course.is_sensitive else _first_sensitive(turns, verdicts, paused)
        for number, (verdict, span) in enumerate(zip(verdicts, spans, strict=True)):
            if (earlier or number > first) and starts[number] not in paused:
                courses[starts[number]] = replace(
                    course, is_sensitive=course.is_sensitive or sensitive < starts[number]
                )
            has_paused = any(n in paused for n in range(starts[number], starts[number + 1]))
            course = _after(course, verdict, home, span, has_paused=has_paused)
        # A title may sum up any turn, and a host names a transcript's folder after the first one.
        # A title that may tell of a pause in these turns has been taken out already.
        title = (held and held.title) if earlier and earlier.has_paused else draft.title
        hides_start = course.begins_withheld or (
            course.has_left_home and course.begins_confidential
        )
        for n, message in enumerate(messages):
            if n in paused or (message.origin in RETELLINGS and n >= sensitive):
                messages[n] = _emptied(message)
            elif not course.begins_at_home or (message.place or home).wing != home.wing:
                messages[n] = replace(message, branch=None)  # It may be another project's.
        admitted = replace(
            draft,
            messages=messages,
            filing=filing,
            is_wing_stated=bool(stated and course.has_left_home and not home.is_confidential),
            cwd=cwd,
            title=None if course.is_restricted else title,
            branch=draft.branch if course.begins_at_home else None,
            source=posixpath.basename(draft.source) if hides_start else draft.source,
        )
        return Admitted(
            admitted,
            withheld,
            list(dict.fromkeys([home, *sites])),
            _signature(home),
            courses,
            restricted,
        )

    def _visits_of_turns(
        self,
        draft: ConversationDraft,
        turns: Sequence[Sequence[MessageDraft]],
        *,
        needs_folder: bool,
    ) -> tuple[list[list[Visit]], list[_Span]]:
        """Each turn's visits, with those that its own transcript cannot show, and its span.

        A subagent's work is retold in the turn that started it, and only the hooks' trail ties the
        two together. Its prompt retells that turn, which is known if the parent came first.
        """
        trail = _Trail(self._layout, conversation_id(draft.format, draft.session or ""))
        heard = trail.timed()
        inherited = self._spans.get(draft.session, []) if draft.agent else []
        found, spans = [], []
        for number, turn in enumerate(turns):
            visits = [visit for message in turn for visit in self._visits_of(message, draft.cwd)]
            if needs_folder and self._settings.exclude_projects and not visits:
                visits.append(Visit("said", withheld=UNKNOWN))
            start = turn[0].time.timestamp()
            if following := turns[number + 1 : number + 2]:
                end = following[0][0].time.timestamp()
            else:
                end = turn[-1].time.timestamp() + LONGEST_CALL.total_seconds()
            visits += (visit for visit in heard if start <= visit.time < end)
            visits += (
                v for span in inherited if span.start <= start < span.end for v in span.visits
            )
            restricting = [visit for visit in dict.fromkeys(visits) if visit.restricts]
            spans.append(_Span(start, end, restricting))
            found.append(visits)
        if not draft.agent and (restricted := [span for span in spans if span.visits]):
            self._spans[draft.session] = restricted
        return found, spans

    def _visits_of(self, message: MessageDraft, cwd: str | None) -> Iterator[Visit]:
        if folder := message.folder or cwd:
            yield self._visit("said", folder)
        for tool in message.tools:
            yield from self._visits_of_tool(tool, folder)

    def _visits_of_tool(self, tool: ToolDraft, cwd: str | None) -> Iterator[Visit]:
        """Where a call ran, and the folders of what it edited, read, searched or named."""
        if folder := resolved(tool.folder, cwd) if tool.folder else cwd:
            yield self._visit("ran", folder)
        if tool.action == "edit":
            files = (resolved(path, folder) for path in tool.paths)
            yield from (self._visit("edited", posixpath.dirname(file)) for file in files)
        if self._settings.exclude_projects or self._settings.confidential_wings:
            named = _folders_named([*tool.paths, *tool.targets], words_of(tool.command), folder)
            for other in dict.fromkeys(named):
                if self._settings.confidential_wings or self.is_excluded(other):
                    yield self._visit("touched", other)

    def _visit(self, kind: Kind, folder: str | None) -> Visit:
        if self.is_excluded(folder):
            return Visit(kind, withheld=EXCLUDED)
        return Visit(kind, folder, self._site(folder))

    def _site(self, folder: str | None) -> Site:
        if folder not in self._sites:
            self._sites[folder] = self._locate(folder, None)
        return self._sites[folder]

    def _held(
        self, format: str, session: str | None, agent: str | None = None
    ) -> ConversationMined | None:
        if not (self._ledger and session):
            return None
        return self._ledger.live(ConversationMined, conversation_id(format, session, agent))


_NOWHERE = Site(wing="", folder=None)


def _signature(home: Site) -> str:
    return make_id(home.wing, home.folder, home.is_project, home.is_absent, home.is_confidential)


def _after(
    course: Course, verdict: Site | str, home: Site, span: _Span, *, has_paused: bool
) -> Course:
    """The course with one more turn."""
    if isinstance(verdict, str):
        is_away, restricts = False, verdict != PAUSED
    else:
        is_away = verdict != home
        restricts = is_away and verdict.is_confidential
    return replace(
        course,
        has_left_home=course.has_left_home or is_away,
        has_paused=course.has_paused or has_paused,
        is_restricted=course.is_restricted or restricts,
        until=max(course.until, span.end),
        restricted_until=max(course.restricted_until, span.end if span.visits else 0),
    )


def times_restricted(layout: Layout, conversation: str) -> list[float]:
    """When hooks saw a session somewhere that restricts a turn, in the order of their notes."""
    return [visit.time for visit in _Trail(layout, conversation).timed()]


class _Trail:
    """The visits that hooks have seen in a session. Hooks run side by side, so it only grows."""

    def __init__(self, layout: Layout, conversation: str) -> None:
        self._path = layout.state / "visits" / conversation
        self._lines = self._path.read_bytes().splitlines() if self._path.exists() else []

    @cached_property
    def visits(self) -> list[Visit]:
        return [_decoded(line) for line in self._lines if line]

    def timed(self) -> list[Visit]:
        """The visits that have a time. They are few, so the others are not decoded."""
        found = (_decoded(line) for line in self._lines if b'"time":' in line)
        return [visit for visit in found if visit.time]

    def turn(self) -> list[Visit]:
        """The visits since the last prompt."""
        prompts = (n for n, visit in enumerate(self.visits) if visit.kind == "prompt")
        return self.visits[max(prompts, default=0) :]

    def home(self) -> str | None:
        return next((visit.folder for visit in self.visits if visit.kind == "home"), None)

    def add(self, visits: Iterable[Visit], turn: Sequence[Visit]) -> None:
        if new := [visit for visit in dict.fromkeys(visits) if visit not in turn]:
            with private_file(self._path).open("ab") as file:
                file.write(b"\n" + b"\n".join(map(msgspec.json.encode, new)))


def _decoded(line: bytes) -> Visit:
    try:
        return msgspec.json.decode(line, type=Visit)
    except (msgspec.DecodeError, UnicodeDecodeError):  # It may have been an excluded one.
        return Visit("said", withheld=UNKNOWN)


def _turns(messages: Sequence[MessageDraft]) -> list[list[MessageDraft]]:
    """Each prompt with all that follows it, the work of its inline subagents included."""
    turns: list[list[MessageDraft]] = []
    for message in messages:
        if not turns or opens_turn(message):
            turns.append([])
        turns[-1].append(message)
    return turns


def _first_sensitive(
    turns: Sequence[Sequence[MessageDraft]], verdicts: Sequence[Site | str], paused: Container[int]
) -> int:
    """The position from which on a recap could retell what has to be kept out of it."""
    position = 0
    for turn, verdict in zip(turns, verdicts, strict=True):
        if isinstance(verdict, str) or verdict.is_confidential:
            break
        for message in turn:
            if position in paused or "<private" in message.text.lower():
                return position
            position += 1
    return position


def _emptied(message: MessageDraft) -> MessageDraft:
    return replace(message, text="", tools=(), folder=None, known_as=None, branch=None)


def _folders_named(paths: Iterable[str], words: Iterable[str], cwd: str | None) -> Iterator[str]:
    """The folders of a call's paths, and of those words of its command that are paths."""

    def exists(path: str) -> bool:
        return is_on_this_disk(path) and os.path.isdir(path)  # noqa: PTH112 - pathlib's may raise.

    def is_path(word: str) -> bool:
        head = resolved(word).partition("/")[0]
        is_relative = head == ".." or exists(resolved(head, cwd))
        return "://" not in word and (is_absolute(resolved(word)) or is_relative)

    for name in (*paths, *filter(is_path, filter(None, words))):
        path = resolved(name, cwd)
        is_file = not exists(path) and (
            "." in posixpath.basename(path) or (is_on_this_disk(path) and os.path.lexists(path))
        )
        yield posixpath.dirname(path) if is_file else path


def _place(format: str, session: str | None, site: Site, cwd: str | None) -> TurnPlace:
    return TurnPlace(
        wing=site.wing,
        folder=cwd or site.folder,
        format=format,
        session=session,
        is_confidential=site.is_confidential,
    )
