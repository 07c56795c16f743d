"""The names in prose that behave as people's names do: they speak, are thanked and are asked."""

import re
from collections import Counter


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
_APPROACHES = re.compile(
    r"(?:talk(?:ed|ing)?|spoke|speak|met|meeting|pair(?:ed|ing)|lunch|discussed|agreed|chatted)"
    r" (?:to|with)|(?:assigned|thanks|handed) to|(?:reviewed|approved|suggested|reported) by"
    r"|thank you|(?:my|our) (?:colleague|friend|boss|manager|wife|husband|partner|sister|brother)"
)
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

_CODE = re.compile(r"^ {0,3}```.*?(?:^ {0,3}```|\Z)|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_DEFINED = re.compile(r"\b(?:class|struct|interface|enum|trait|type|new) ([A-Z][a-z]+)\b")
# A word that is joined to others, as in a path, a call or an attribute, is one token with them.
_TOKEN = re.compile(r"\w+(?:[./_-]\w+)*+\(?|[^\w\s]|\n\n")
_NAME_PARTS = 3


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
        for code in _CODE.findall(text):
            self.read_code(code)
        tokens = ["", "", *_TOKEN.findall(_CODE.sub(" ` ", text)), "", ""]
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
            against = self._as_thing[name] + self._in_lower_case[first.lower()] * (name == first)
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
