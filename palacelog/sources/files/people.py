"""One bounded scan of a folder, for its projects' folders and the people that it names.

A name in prose counts as a person's when it behaves like one: it speaks, is thanked or is asked.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from palacelog.errors import SourceError
from palacelog.sources.chats.model import ROLES, Conversation, Skipped
from palacelog.sources.chats.reader import export_folder, read_chats
from palacelog.sources.files.read import read_text
from palacelog.sources.files.walk import Found, walk

_APPROACHES = re.compile(
    r"(?:talk(?:ed|ing)?|spoke|speak|met|meeting|pair(?:ed|ing)|lunch|discussed|agreed|chatted)"
    r" (?:to|with)|(?:assigned|thanks|handed) to|(?:reviewed|approved|suggested|reported) by"
    r"|thank you|(?:my|our) (?:colleague|friend|boss|manager|wife|husband|partner|sister|brother)"
)

_CODE_BLOCK = re.compile(r"^ {0,3}```.*?(?:^ {0,3}```|\Z)|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_DEFINED = re.compile(r"\b(?:class|struct|interface|enum|trait|type|new) ([A-Z][a-z]+)\b")
# A word that is joined to others, as in a path, a call or an attribute, is one token with them.
_TOKEN = re.compile(r"\w+(?:[./_-]\w+)*+\(?|[^\w\s]|\n\n")
# Judged: a longer run of capitalised words is more often a title than a name.
_NAME_PARTS = 3

# Judged: these keep `init` short in a huge folder, at the cost of the names that it never reads.
# The limit on characters holds for prose, and again for code.
_MAX_ENTRIES = 50_000
_MAX_CHARACTERS = 6_000_000
_MAX_CHAT_BYTES = 100 * 1024**2
_MAX_CHATS_A_FILE = 200

_PROSE = {".md", ".markdown", ".txt", ".rst", ".org", ".adoc"}
_CHATS = {".json", ".jsonl", ".zip", ".zst"}
_CODE_SUFFIXES = {
    ".py",
    ".js",
    ".jsx",
    ".ts",
    ".tsx",
    ".java",
    ".kt",
    ".cs",
    ".rb",
    ".go",
    ".rs",
    ".swift",
}
# Whoever is named in these is a stranger, or made up.
_OF_STRANGERS = re.compile(
    r"(?:licen[cs]e|copying|notice|change|history|news|authors|contributors|credits)"
    r"|(?:tests?|fixtures?|testdata|examples?|samples?|vendor|third.party)$",
    re.IGNORECASE,
)
_BOT = re.compile(
    r"\bbot\b|^\S*(?:slack|dependa|chat|git)bot$|\bactions?\b|\bci\b|^(?:root|unknown|admin)$",
    re.IGNORECASE,
)
_GROUP = re.compile(r"\b(?:team|maintainers|developers|contributors|authors)$", re.IGNORECASE)
_ACCOUNT_ID = re.compile(r"[A-Z0-9]*\d[A-Z0-9]*|.*@.*")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# English, then Spanish, French and Polish. A program "says" and "wants" too, so those are absent.
_ACTS = _words(
    """
    said asked told replied wrote suggested mentioned thinks thought agreed agrees disagreed decided
    prefers preferred joined reviewed approved proposed recommended explained noticed pointed
    believes feels felt wondered promised volunteered argued objected insisted confirmed owns leads
    dijo preguntó escribió sugirió propuso decidió prefiere piensa cree
    dit demande pense préfère propose suggère
    powiedział powiedziała napisał napisała zapytał zapytała zaproponował zaproponowała woli uważa
    """
)
_AUXILIARIES = _words("has had also then just already a")
_ADDRESSES = _words(
    "thanks thank hi hey dear ask asked told cc met gracias hola merci dzięki cześć"
)
_TITLES = _words("dr mr mrs ms prof pan pani")
_BEFORE_A_THING = _words("the a an this each every in into using use uses via on install class")
_NOT_PEOPLE = _words(
    """
    i we you he she they it who that this there one someone somebody everyone everybody nobody
    anyone people user users team all both others nothing what which and but also then so as if when
    yes no ok okay thanks hi hey hello please note he's world again folks guys sir madam
    later earlier now after before because since while although however maybe perhaps finally first
    once meanwhile apparently actually even only still with from for to by did does has is was can
    could should would tell ping call email let my our
    yo él ella ellos nadie il elle ils on nous personne ona oni nikt ktoś
    monday tuesday wednesday thursday friday saturday sunday today yesterday tomorrow january
    february march july september october november december
    legal security support marketing sales finance management engineering product design ops
    research customer client reviewer author assistant agent human bot model system
    claude gemini codex copilot cursor siri alexa bard llama mistral opus sonnet haiku devin
    anthropic google microsoft apple amazon meta facebook github gitlab slack jira stripe oracle
    docker kubernetes terraform jenkins travis sentry datadog grafana postgres redis kafka django
    flask react vue angular node python java rust go swift git linux windows chrome firefox safari
    mypy pyright ruff pytest dependabot renovate vercel heroku cloudflare clerk notion figma
    """
)


class ProseNames:
    def __init__(self) -> None:
        self._mentions: Counter[str] = Counter()
        self._as_person: Counter[str] = Counter()
        self._as_thing: Counter[str] = Counter()
        self._in_lower_case: Counter[str] = Counter()
        self._classes: set[str] = set()

    def read_code(self, text: str) -> None:
        self._classes.update(_DEFINED.findall(text))

    def read_prose(self, text: str) -> None:
        for code in _CODE_BLOCK.findall(text):
            self.read_code(code)
        tokens = ["", "", *_TOKEN.findall(_CODE_BLOCK.sub(" ` ", text)), "", ""]
        self._in_lower_case.update(filter(str.islower, tokens))
        end = 0
        for start, token in enumerate(tokens):
            if start >= end and _is_name_part(token):
                end = start + 1
                while _is_name_part(tokens[end]):
                    end += 1
                if end - start <= _NAME_PARTS:
                    self._note(tokens[start - 2 : start], tokens[start:end], tokens[end : end + 2])

    def people(self) -> list[str]:
        """The best attested first."""
        first_names = Counter(name.partition(" ")[0] for name in self._mentions.elements())
        cues = Counter(name.partition(" ")[0] for name in self._as_person.elements())
        found = []
        for name, _ in self._as_person.most_common():
            first = name.partition(" ")[0]
            is_attested = cues[first] >= 2 or 3 <= first_names[first] <= 8
            against = self._as_thing[name]
            if name == first:
                against += self._in_lower_case[first.lower()]
            if is_attested and cues[first] > 2 * against and name not in self._classes:
                found.append(name)
        return found

    def _note(self, before: list[str], parts: list[str], after: list[str]) -> None:
        name = " ".join(parts)
        far, near = (word.lower() for word in before)
        self._mentions[name] += 1
        if near in _BEFORE_A_THING or after[0][:1].isdigit():
            self._as_thing[name] += 1
        elif (
            after[after[0] in _AUXILIARIES] in _ACTS
            or near in _ADDRESSES | _TITLES
            or (near == "," and far in ("thanks", "hi", "hey"))
            or (near == "." and far in _TITLES)
            or _APPROACHES.fullmatch(f"{far} {near}")
        ):
            self._as_person[name] += 1


def could_be_a_person(name: str) -> bool:
    """False for a product, an assistant or an ordinary word."""
    return name.partition(" ")[0].lower() not in _NOT_PEOPLE


def _is_name_part(token: str) -> bool:
    """`Maya` and `Jean-Luc`, but not `RetryPolicy`, `API` or `Thanks`."""
    if not (token.istitle() and len(token) > 1 and token.replace("-", "").isalpha()):
        return False
    word = token.lower()
    return not any(word in words for words in (_NOT_PEOPLE, _ADDRESSES, _TITLES, _BEFORE_A_THING))


@dataclass
class Findings:
    folders: dict[Path, None] = field(default_factory=dict)
    """Every folder that holds a file, in the order of mining."""
    chat_places: dict[tuple[str | None, str | None], None] = field(default_factory=dict)
    """The working folder and the git remote of each coding session."""
    speakers: Counter[str] = field(default_factory=Counter)
    prose: ProseNames = field(default_factory=ProseNames)
    problems: list[str] = field(default_factory=list)


def scan(root: Path) -> Findings:
    findings = Findings()
    left = {"prose": _MAX_CHARACTERS, "code": _MAX_CHARACTERS, "chats": _MAX_CHAT_BYTES}

    def hear(results: list[Conversation | Skipped]) -> bool:
        chats = [chat for chat in results if isinstance(chat, Conversation)]
        for chat in chats:
            if chat.cwd or chat.remote:
                findings.chat_places[chat.cwd, chat.remote] = None
            for message in chat.messages:
                if message.role == "user" and message.speaker:
                    findings.speakers[message.speaker] += 1
                if message.role == "user" and left["prose"] > 0:
                    left["prose"] -= len(message.text)
                    findings.prose.read_prose(message.text)
        return bool(chats)

    for found in islice(walk(root), _MAX_ENTRIES):
        if not isinstance(found, Found):
            if found.failed:
                findings.problems.append(f"{found.path}: {found.reason}")
            continue
        path, suffix = found.path, found.path.suffix.lower()
        if path.parent not in findings.folders:
            findings.folders[path.parent] = None
            hear(list(islice(export_folder(path.parent) or (), _MAX_CHATS_A_FILE)))
        if any(map(_OF_STRANGERS.match, path.relative_to(root).parts)):
            continue
        if suffix in _CHATS | _PROSE and left["chats"] > 0:
            left["chats"] -= min(found.size, _MAX_CHAT_BYTES // 4)
            if hear(list(islice(read_chats(path), _MAX_CHATS_A_FILE))):
                continue
        kind = "prose" if suffix in _PROSE else "code" if suffix in _CODE_SUFFIXES else None
        if kind and left[kind] > 0:
            left[kind] -= found.size
            (findings.prose.read_prose if kind == "prose" else findings.prose.read_code)(
                _text(path)
            )
    return findings


def is_person(name: str) -> bool:
    """Whether an author or a speaker is a person, and not a bot, a group, a role or an id."""
    if (
        _BOT.search(name)
        or _GROUP.search(name)
        or _ACCOUNT_ID.fullmatch(name)
        or name.lower() in ROLES
    ):
        return False
    # "Claude Monet" is a person, and "Claude Opus 4" and "Cursor Agent" are not.
    return any(word[0].isalpha() and could_be_a_person(word) for word in name.split())


def _text(path: Path) -> str:
    try:
        return read_text(path)
    except SourceError:  # Empty, generated or binary: nobody is named in it.
        return ""
