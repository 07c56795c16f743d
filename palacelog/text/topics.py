"""What a text is about, told from the text alone."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from palacelog.text.terms import STOP_WORDS, fold, stop_words_of

FILLER_WORDS = frozenset(
    """
    able absolutely across actual actually add added adding adds ago agree ahead allow allows almost
    along already although always another anything anyway appear appears apply approach around ask
    asked asking available away back bad based basic basically become becomes begin believe best
    better big bit bring broken call called calling calls came cannot certain changed changing check
    checked checking checks clean clear clearly come comes coming common complete completed
    completely comprehensive confirm confirmed consider contain contains continue correct correctly
    could create created creates creating current currently decide decided definitely different
    directly done drop due early easier easy eg either else enough ensure entire especially etc even
    ever every everything exact exactly excellent except existing exists expect expected explain
    fail failed failing fails false far feel feels felt final finally find fine finish finished
    first five fix fixed fixing follow following found four full fully get gets getting give given
    gives glad go goes going gone gonna good got great guess handle handles happen happened happens
    happy hard hear hello help helps hey hi high hope however ie implement implemented important
    include included includes including inside instead interesting keep keeping keeps kept kind knew
    know known large last later latest least leave left less let lets like likely likes little ll
    long longer look looked looking looks lot lots love low made main make makes making many may
    maybe mean means mention minimal missing move moved much need needed needs never new next nice
    none normal nothing now null often oh ok okay old one ones open otherwise pass passed passes
    passing per perfect perhaps please possible pretty prefer previous probably proper properly
    provide provided provides put quick quickly quite ran rather read reading ready real really
    recommend remove removed require required requires return returned returns right run running
    runs said saw say says second see seem seems seen self send sent set sets several share show
    shows similar simple simply since single small someone something sometimes soon sorry sounds
    specific start started starting stay still stop successfully suggest sure take takes taking talk
    tell thank thanks therefore thing things think thinking though thought three thus today together
    told tomorrow took top totally tried true try trying turn two understand unless update updated
    updating upon use used useful uses using usually various verify via want wanted wants way ways
    well went whatever whether whole wish within without won wonder work worked working works wow
    write writing written wrong wrote yeah yes yesterday yet args assert async await bool break case
    catch class cls const def elif else enum err export extends float fmt func function import int
    kwargs lambda len nil param params print private public raise static str string struct throw
    tuple typeof undefined var void yield com http https www org tmp src
    """.split()
)
"""English words too common, in talk or in code, to be part of a topic."""

VAGUE_WORDS = frozenset(
    """
    action answer app application area argument assistant branch build change code command commit
    component content context count data day default detail dict directory end entry error example
    feature field file folder form format function group hour id idea index info information input
    issue item key level life line list local logic message method minute mode model module month
    name note number object option order output package page part path pattern people person phase
    place plan point problem process program project question reason repo repository request
    response result root script section setup side size source state status step structure stuff
    summary support system task term test text time tool type user value version week word world
    year
    """.split()
)
"""No topic alone, but good in one: "payment system"."""

Passage = tuple[str, float]
"""Some text, and how much each of its words counts."""

# Words, and single marks that part them. Paths and addresses are one long mark.
_TOKEN = re.compile(r"[\w~.:-]{0,40}+/[^\s)]+/[^\s)]*|[^\W_]+|[^\w\s-]|\n")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
# A capital within a sentence, or a word with two. It comes first, so that `re` can skip to it.
_NAME = re.compile(
    r"[^\W\d_a-z](?:(?<=[a-z,] .)[^\W_]+(?: [A-Z][a-z]+)?(?![\w(])"
    r"|(?<=\b[A-Z])[A-Z]*[a-z]*[A-Z][A-Za-z0-9]*\b)"
)
_DEFINED = re.compile(
    r"^[ \t]*(?:(?:pub|export|public|async) )*"
    r"(?:class|def|func|fn|function|struct|interface|enum|trait|type) ([A-Za-z]\w{2,})",
    re.MULTILINE,
)
_MAX_WORD_LENGTH = 24
_MAX_CHARACTERS = 20_000
# Judgements. Counts grow less than linearly, and a pair of words names a topic better than one.
_COUNT_EXPONENT = 0.7
_PAIR_FACTOR = 1.4

_PLURAL = re.compile(r"(?<!ov|ok)ies$|(?:(?<=ss)|(?<=sh)|(?<=[nt]ch)|(?<=x))es$|(?<![suiaoc])s$")
_ONLY_PLURAL = {
    "kubernetes",
    "postgres",
    "windows",
    "jenkins",
    "series",
    "rails",
    "nodejs",
    "https",
}
_NOT_ADVERBS = {"family", "assembly", "supply", "reply", "anomaly", "italy", "plotly", "fastly"}

# Broad subjects, which gather the drawers that share no phrase of their own. Their cues are
# singular words and pairs without accents, in English and then in other languages.
_SUBJECT_CUES = {
    "auth": "auth authentication authorization oauth oauth2 oidc login logout jwt sso saml "
    "credential auth0 autenticacion contrasena authentification logowanie uwierzytelnianie",
    "ci-pipeline": "ci jenkins circleci buildkite github-action ci-pipeline flaky runner",
    "linting": "lint linter linting eslint ruff golangci gofmt prettier clippy flake8 mypy",
    "testing": "testing pytest jest vitest unittest e2e coverage mock fixture assertion unit-test "
    "integration-test test-suite prueba pruebas testy testow",
    "deployment": "deploy deployment deployed deploying rollback rollout staging production "
    "kubernetes k8s helm terraform despliegue deploiement wdrozenie wdrozenia",
    "containers": "docker dockerfile container podman compose contenedor conteneur kontener",
    "releases": "release changelog semver homebrew formula cask tarball goreleaser publish",
    "dependencies": "dependency upgrade bump lockfile pinned dependabot dependencias dependances",
    "database": "database db sql postgres postgresql mysql sqlite mongodb schema orm transaction "
    "datos donnees baza bazy danych",
    "api": "api endpoint graphql grpc openapi webhook pagination",
    "frontend": "frontend ui ux css html react vue svelte tailwind layout button responsive",
    "performance": "performance latency throughput slow cache caching profiling benchmark redis "
    "rendimiento wydajnosc",
    "security": "security vulnerability cve xss csrf encryption tls exploit seguridad securite",
    "documentation": "documentation docs readme faq docstring wording documentacion dokumentacja",
    "version-control": "rebase merge pr pull-request cherry stash amend worktree",
    "monitoring": "monitoring logging metric alert grafana prometheus sentry outage incident",
    "architecture": "architecture refactor refactoring rename microservice monolith arquitectura",
    "billing": "billing invoice payment stripe subscription pricing refund factura facture faktura",
    "planning": "roadmap sprint deadline milestone backlog priority meeting reunion spotkanie",
    "machine-learning": "llm embedding neural training gpt openai anthropic inference prompt",
    "travel": "travel trip flight hotel vacation itinerary airport viaje voyage podroz wakacje",
    "food": "recipe cooking baking dinner restaurant ingredient bread meal receta recette przepis",
    "health": "health doctor workout exercise sleep diet yoga therapy gym salud sante zdrowie",
    "finance": "budget tax saving investment mortgage salary loan impuestos impots podatek",
    "family": "family mom dad kids children parent sister brother wedding familia famille rodzina",
    "hobbies": "painting guitar music concert movie novel hiking garden camping photography",
}
EVERYDAY_SUBJECTS = frozenset("travel food health finance family hobbies".split())
"""Their cues mean other things in code: a parent commit, a health check, a token budget."""
_SUBJECT_OF = {cue: subject for subject, cues in _SUBJECT_CUES.items() for cue in cues.split()}

_PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst", ".org", ".adoc", ".pdf", ".docx")
_COMMENT = re.compile(
    r'"""([^"]{1,400})"""|((?:^[ \t]*(?:#|//[/!]?|/?\*\*?) [^\n]*\n?){1,20})', re.MULTILINE
)
_COMMENT_MARK = re.compile(r"^[ \t]*(?:#|//[/!]?|/?\*\*?)? ?|\*/", re.MULTILINE)


def word_counts(passages: Iterable[Passage], *, is_code: bool = False) -> Counter[str]:
    """How much each topic word, and each pair of them, occurs. A pair is joined by a hyphen."""
    counts: dict[str, float] = {}
    for text, weight in passages:
        text = text[:_MAX_CHARACTERS]
        tokens = _TOKEN.findall((_CASE_CHANGE.sub(" ", text) if is_code else text).lower())
        distinct = set(tokens)
        stop = stop_words_of(distinct if text.isascii() else set(map(fold, distinct)))
        topic_words = {token: word for token in distinct if (word := _topic_word(token, stop))}
        words = list(map(topic_words.get, tokens))
        pairs = [f"{a}-{b}" for a, b in pairwise(words) if a and b and a != b]
        for term, count in Counter([*filter(None, words), *pairs]).items():
            # A pasted log repeats its words, and is not the more about them for it.
            counts[term] = counts.get(term, 0) + weight * count**_COUNT_EXPONENT
    return Counter(counts)


def key_phrases(counts: Counter[str], most: int, least: float = 1.5) -> list[str]:
    """The best words and pairs of `word_counts`, of which no two share a word."""
    scored = [
        (-count * (_PAIR_FACTOR if "-" in term else 1), term)
        for term, count in counts.items()
        if count >= least and not VAGUE_WORDS.issuperset(term.split("-"))
    ]
    found: list[str] = []
    taken: set[str] = set()
    for _, term in sorted(scored):
        if taken.isdisjoint(words := term.split("-")):
            found.append(term)
            taken.update(words)
            if len(found) == most:
                break
    return found


def named_things(text: str, most: int, *, is_code: bool = False) -> list[str]:
    """The names in prose, or what code defines, the most frequent first."""
    names = Counter((_DEFINED if is_code else _NAME).findall(text[:_MAX_CHARACTERS]))
    stop = STOP_WORDS["en"]
    return [
        name
        for name, _ in names.most_common()
        if is_code
        or (
            name[0].isupper()
            and (word := _topic_word(name.partition(" ")[0].lower(), stop))
            and word not in VAGUE_WORDS
        )
    ][:most]


def slug(text: str, most_words: int = 3) -> str:
    """A room's name from a title or a branch: its first topic words."""
    words = re.findall(r"[^\W_]+", text.lower())
    stop = stop_words_of(set(map(fold, words)))
    kept = [word for word in words if not word.isdigit() and fold(word) not in stop]
    kept = [word for word in kept if word not in FILLER_WORDS or word == "go"] or kept
    return "-".join(word[:_MAX_WORD_LENGTH] for word in kept[:most_words])


@lru_cache(maxsize=50_000)
def _topic_word(token: str, stop: frozenset[str]) -> str | None:
    """The singular of a word that may be part of a topic."""
    if not (token.isalnum() and token[0].isalpha() and 1 < len(token) <= _MAX_WORD_LENGTH):
        return None
    if token in FILLER_WORDS or fold(token) in stop or sum(map(str.isdigit, token)) > 2:
        return None
    if "the" not in stop or len(token) < 5 or not token.isascii() or token in _ONLY_PLURAL:
        return token
    if token.endswith("ly") and token not in _NOT_ADVERBS:
        return None
    return _PLURAL.sub(lambda ending: "y" if ending[0] == "ies" else "", token)


def subject_of(counts: Counter[str], least: float) -> tuple[str, float] | None:
    """The subject with the most cues among a text's `word_counts`, and their count."""
    scores: dict[str, float] = {}
    for term, count in counts.items():
        if subject := _SUBJECT_OF.get(term if term.isascii() else fold(term)):
            scores[subject] = scores.get(subject, 0) + count
    best = min(scores, key=lambda subject: (-scores[subject], subject), default=None)
    return (best, scores[best]) if best and scores[best] >= least else None


def is_prose(path: str) -> bool:
    """Whether a file is a document, and not source code."""
    return path.lower().endswith(_PROSE_SUFFIXES)


def comments(code: str) -> list[str]:
    """The prose inside source code: its comments and docstrings."""
    return [
        _COMMENT_MARK.sub("", found[1] or found[2]).strip() for found in _COMMENT.finditer(code)
    ]
