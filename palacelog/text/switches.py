"""Finding a plain "we switched from X to Y". When in doubt it finds nothing.

The graph is derived with these rules, so raise its projector's version after any change.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from palacelog.text.names import name_key
from palacelog.text.sentences import sentences

_WE = r"we(?:['’]ve| have)?(?: (?:just|finally|recently|already|now|also|successfully|then|fully))?"
_FRENCH_ADVERB = r"(?: (?:enfin|finalement|déjà|récemment|donc))?"

TOOLS = """
airflow angular ansible apache argocd asana astro auth0 aws axios azure babel bazel biome bitbucket
bootstrap bun cassandra celery chroma circleci clerk clickhouse cloudflare cmake conda confluence
cypress datadog deno discord django docker drizzle duckdb dynamodb elasticsearch electron elixir
emacs esbuild eslint express fastapi fastify firebase flake8 flask flutter gcp git github gitlab go
golang gradle grafana graphql grpc hatch helm heroku java javascript jenkins jest jira json jwt
kafka keycloak kotlin kubernetes laravel linux mariadb maven memcached mercurial mocha mongo
mongodb mypy mysql neovim netlify next.js nginx node node.js notion npm nuxt oauth okta opensearch
oracle pandas paypal php pinecone pip pipenv playwright pnpm podman poetry polars postgres
postgresql prettier prisma prometheus pulumi pyright pytest python pytorch qdrant rabbitmq rails
react redis redux rest rollup ruby ruff rust s3 scala selenium sentry slack snowflake soap
sqlalchemy sqlite sqs stripe supabase svelte svn swift tailwind tauri tensorflow terraform toml
travis trello typescript unittest uv valkey vercel vim vite vitest vue webpack xml yaml yarn zustand
"""

_RIVALS = {
    "package manager": "npm pnpm yarn bun",
    "package dependency manager": "pip pipenv poetry uv conda pdm",
    "database": "postgres mysql mariadb sqlite mongodb dynamodb cassandra oracle",
    "test runner framework": "jest mocha vitest jasmine",
    "test runner": "pytest unittest",
    "bundler build": "webpack vite rollup esbuild parcel",
    "build tool": "maven gradle bazel",
    "frontend framework": "react vue angular svelte",
    "web framework": "django flask fastapi rails laravel",
    "ci": "jenkins circleci travis buildkite",
    "cloud provider": "aws gcp azure",
    "hosting": "heroku netlify vercel",
    "editor": "vim neovim emacs vscode",
    "issue tracker": "jira trello asana",
    "version control": "git svn mercurial",
}
RIVALS = {tool: kind for kind, tools in _RIVALS.items() for tool in tools.split()}
"""Tools of which a project has one at a time, each with the words for its kind."""

_MAX_SENTENCE_LENGTH = 600
_MAX_NAME_WORDS = 3  # In words.
_MAX_OBJECT_WORDS = 4  # In words, as in "we migrated the billing API from".

_TOOLS = frozenset(TOOLS.split())
_PLACEHOLDERS = frozenset({"x", "y", "z", "b", "foo", "bar"})
_SPEAKER_BEFORE_MARKUP = re.compile(r"^[\w ]{1,40}: (?=[ \t]*+(?:>|```|~~~))", re.MULTILINE)
_OPEN_QUOTE = re.compile(r"[“«„‘][^”»’]*$|(?<!\w)'\w[^']*$|(?<!\w)'$")
_WORD = re.compile(r"[\w'.-]*\w")
_NAME_WORD = re.compile(r" ?`?((?:[.@](?=\w))?\w(?:[\w./@'-]*\w)?[+#]*)`?")
_CLOSED = re.compile(r"\s*(?:$|[.,;:!()–—]|- )")
_FILE = re.compile(r"/.*/|\.(?:py|tsx?|md|json|ya?ml|toml|txt|rs|go|c|h|sh)$")
_BRANDED = re.compile(r"[a-z][A-Z]{2}")


class Cues(NamedTuple):
    """How one language reports a switch. Phrases are regular expressions."""

    stems: str
    """Words or their beginnings. A text without any of them is not read further."""
    firm: str
    """A subject and a verb that is said of tools and methods."""
    loose: str
    """One that is also said of places, people and amounts, and so needs a tool's name."""
    source: str
    target: str
    therefore: str
    """Begins a clause that the hedges before it do not reach."""
    articles: str
    """Words that are dropped before a name."""
    hedges: str
    """Words before the verb that make it a condition, a denial, a doubt or a mere mention."""
    reversals: str
    """Words before or after it that make it a plan or take it back."""
    breaks: str
    """Words that are never part of a name, and so end one."""
    endings: str = ""
    """Case endings that a tool's name may have."""


ENGLISH = Cues(
    stems="switched migrated moved",
    firm=rf"{_WE} (?:switched|migrated)(?: over| away| back)?",
    loose=rf"{_WE} moved(?: over| away| back)?",
    source="from ",
    target="(?:over |back )?to ",
    therefore="so|and so",
    articles="the a an our using plain",
    hedges="""if unless whether suppose supposing imagine assume assuming pretend say says said
        claim claims wish not never no nor don't didn't doubt deny false wrong untrue maybe perhaps
        think thought believe guess would could should might will when once until before after why
        how what had have has example e.g like as time rather""",
    reversals="""tomorrow hypothetically hypothetical reverted undid undone back
        temporarily briefly kidding""",
    breaks="""and or but nor so yet because since as for in on at by with without after before
        during over under from to of into via per due when while where which that who this these
        those it its them their my your his her there here one another other others something
        nothing everything scratch last next yesterday today now then recently earlier ago already
        too also instead back is are was were has have had will we i you they he she not no some
        all both more less old new true false off main master monday tuesday wednesday thursday
        friday saturday sunday the a an our entirely completely successfully finally mainly mostly
        partly two three several""",
)
SPANISH = Cues(
    stems="migramos migrado cambiamos cambiado pasamos pasado",
    firm="(?:hemos (?:migrado|cambiado)|migramos|cambiamos)",
    loose="(?:hemos pasado|pasamos)",
    source="(?:del?|desde) ",
    target="(?:al?|hacia) ",
    therefore="así que|por eso",
    articles="el la los las un una nuestro nuestra usar",
    hedges="""si no nunca jamás tampoco ni quizá quizás ojalá supongamos imagina cuando cuándo qué
        cómo creo dice dijo ejemplo luego después primero""",
    reversals="""mañana próximo próxima viene pronto revertimos volvimos temporalmente""",
    breaks="""y e o u pero porque por para en con sin de del a al desde hace ayer hoy ya que cuando
        como este esta esto ese esa eso uno otro otra el la los las un una tras debido lunes martes
        miércoles jueves viernes""",
)
FRENCH = Cues(
    stems="migré basculé passé",
    firm=rf"(?:nous avons|on a){_FRENCH_ADVERB} (?:migré|basculé)",
    loose=rf"(?:nous sommes|on est){_FRENCH_ADVERB} passée?s?",
    source="(?:de |du |depuis |d['’])",
    target="(?:à|au|vers|sur) ",
    therefore="donc|alors",
    articles="le la les un une notre",
    hedges="""si ne pas jamais quand lorsque pourquoi comment supposons imaginons peut-être crois
        pense dit exemple fois dès est-ce""",
    reversals="demain prochain prochaine revenus revenu annulé temporairement",
    breaks="""et ou mais car parce pour en dans avec sans de du des à au vers sur depuis hier
        aujourd il ce cet cette ça cela que qui quand après avant afin le la les un une autre
        lundi mardi mercredi jeudi vendredi""",
)
POLISH = Cues(
    stems="liśmy łyśmy",
    firm="(?:(?:z|prze)?migrowa(?:li|ły)śmy|(?:przesiedliśmy|przełączyliśmy)(?: się)?)",
    loose="(?:przesz(?:li|ły)śmy|przenieśliśmy(?: się)?)",
    source="ze? ",
    target="(?:na|do) ",
    therefore="więc|dlatego",
    articles="",
    hedges="""nie nigdy czy jeśli jeżeli gdyby gdy kiedy może chyba dlaczego czemu jak załóżmy
        podobno przykład zanim""",
    reversals="jutro wróciliśmy cofnęliśmy tymczasowo",
    breaks="""i oraz a ale lub albo bo ponieważ gdyż żeby aby w we z ze na do dla po przed od przez
        wczoraj dziś dzisiaj już tego to ten tej który która które co jednego drugi rok miesiąc
        tydzień""",
    endings="'ego 'a a u",
)

LANGUAGES = (ENGLISH, SPANISH, FRENCH, POLISH)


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
        if len(sentence) <= _MAX_SENTENCE_LENGTH and not {"?", "¿"} & set(sentence)
        for cues in spoken
        for switch in _reader(cues).read(" ".join(sentence.split()))
    )
    return list(dict.fromkeys(found))


class _Reader:
    def __init__(self, cues: Cues) -> None:
        verb = rf"(?<![\w-])(?:{cues.firm}|(?P<loose>{cues.loose})) "
        thing = rf"(?P<thing>(?:[\w'’`-]+ ){{1,{_MAX_OBJECT_WORDS}}}?)??"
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
        if not (stops and 0 < len(words) <= _MAX_NAME_WORDS) or name[0].isdigit():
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
