"""What search takes for a word, in texts and in queries alike: terms, stems and stop words.

FTS5's own tokenizer stems English and splits at punctuation. It knows nothing of identifiers, of
letters such as ł, or of scripts without spaces, so texts are rewritten here before it sees them.
"""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable
from contextlib import closing
from functools import lru_cache
from os.path import commonprefix
from string import ascii_letters, digits

# Words that say how something is put, and not what it is about. Listed without accents.
_STOP_WORD_LISTS = {
    "en": """
a about above after again all also am an and any are aren as at be because been before being
below between both but by can could couldn d did didn do does doesn doing don down during each few
for from further had hadn has hasn have haven having he her here hers herself him himself his how
i if in into is isn it its itself just ll m me might more most much must my myself no nor not of
off on once only or other our ours ourselves out over own re s same shall she should shouldn so
some such t than that the their theirs them themselves then there these they this those through to
too under until up us ve very was wasn we were weren what when where which while who whom whose
why will with would wouldn you your yours yourself
""",
    "es": """
a al algo ante como con cual cuales cuando cuanto de del desde donde el ella ellos en entre era es
esa ese eso esta estan estas este esto estos fue ha han hay hemos la las le les lo los mas me mi
mis muy ni no nos nosotros nuestra nuestro o para pero por porque que quien se ser si sin sobre son
su sus tambien te tiene todo tu un una unas uno unos y ya yo
""",
    "fr": """
a ai au aussi aux avec avez avons c ce ces cet cette comme comment d dans de des donc du elle elles
en est et etait ete etre il ils j je l la le les leur lui ma mais me mes mon n ne nos notre nous on
ont ou par parce pas plus pour pourquoi qu quand que quel quelle quelles quels qui quoi s sa sans se
ses si son sont sur t tout tres tu un une vos votre vous y
""",
    "pl": """
a aby ale bo by byc byl byla bylo co czy dla dlaczego do gdy gdzie go i ich ile jak jaka jaki jakie
jako jego jej jest juz kiedy kto ktora ktore ktory ma mamy mi mnie moj moja moje na nad nam nas nasz
nasza nasze nie o od oraz po pod przed przez przy sa sie ta tak te tego tej ten tez to tylko tym u w
we wiec z za ze zeby
""",
    "de": """
aber als am an auch auf aus bei bin das dass dem den der des die du ein eine einem einen einer er es
fur haben hat ich im in ist mit nach nicht noch oder sich sie sind und uns von wann war warum was
welche wer werden wie wir wird wo zu zum zur
""",
    "pt": """
a ao as com como da das de do dos e ela ele em essa esse esta este eu foi isso mais mas na nao nas
no nos o onde os ou para por porque qual quando que quem sao se sem seu sua tem um uma voce
""",
}

STOP_WORDS = {language: frozenset(words.split()) for language, words in _STOP_WORD_LISTS.items()}

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co Mc Mn'"

# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
# Python's \w leaves out combining marks, which are half of a word in Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
UNSPACED_CHARACTER = f"[{_UNSPACED}]"
UNSPACED_RUN = re.compile(f"{UNSPACED_CHARACTER}{UNSPACED_CHARACTER}*")
WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W{_UNSPACED}]|[{_MARKS}])+(?:\+\+|#(?!\w))?")

# Patterns that scan every stored text begin with a class of characters, which `re` can skip to.
_INNER_CAPITAL = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
_SIGNED = re.compile(r"\b[A-Za-z](?:\+\+|#(?!\w))")
_SIGN = re.compile(r"[+#](?<=\b[A-Za-z].)")
_ONLY_ASCII_WORDS = bytes(b if chr(b) in ascii_letters + digits + "_" else 32 for b in range(256))
# Accents of Latin, Greek and Cyrillic, the vowel points of Hebrew and Arabic, variation selectors.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\ufe00-\ufe0f]")
_UNDECOMPOSED = dict(zip("łøđðħıæœþ", "l o d d h i ae oe th".split(), strict=True))
_MAX_CACHED_STEMS = 50_000
_stem_cache: dict[str, str] = {}

# Snowball's stemmers, for the languages that FTS5 does not stem.
_STEMMERS = dict(
    pair.split(":")
    for pair in """ar:arabic ca:catalan cs:czech da:danish de:german el:greek es:spanish et:estonian
    fi:finnish fr:french hi:hindi hu:hungarian it:italian lt:lithuanian nl:dutch no:norwegian
    pl:polish pt:portuguese ro:romanian ru:russian sv:swedish tr:turkish uk:ukrainian""".split()
)
_DISTINCTIVE_LETTERS = {
    "uk": "іїєґ",
    "ru": "а-я",
    "el": "α-ω",
    "ar": "\u0621-\u064a",
    "hi": "\u0905-\u0939",
    "pl": "ąćęłńśźż",
    "cs": "ěřů",
    "tr": "ğış",
    "pt": "ãõ",
    "de": "ßäöü",
    "es": "ñ¿áíóú",
    "fr": "àâçèéêëîïôùûœ",
}
_MIN_ROOT_LENGTH = 3  # A shorter prefix would match unrelated words.
# The Jaccard index of two wordings of one statement. A judgement: it lets a short sentence differ
# in a detail, such as a number or a name.
_MIN_OVERLAP = 0.6


def evident_language(words: set[str]) -> str | None:
    """The language whose stop words are among these folded words. English wins a tie."""
    counts = {language: len(words & stop_words) for language, stop_words in STOP_WORDS.items()}
    language = max(counts, key=counts.__getitem__)
    # One word proves nothing: "son", "die" and "ten" are English too.
    return language if counts[language] > 1 else None


def stop_words_of(words: set[str]) -> frozenset[str]:
    return STOP_WORDS[evident_language(words) or "en"]


def fold(text: str) -> str:
    """Take away case and accents."""
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text))
    folded = unicodedata.normalize("NFC", bare).casefold()
    for letter, plain in _UNDECOMPOSED.items():  # `translate` takes twenty times as long.
        folded = folded.replace(letter, plain)
    return folded


def spaced(text: str) -> str:
    """Fold a text and put spaces inside its identifiers and between its unspaced words."""
    text = fold(_INNER_CAPITAL.sub(lambda capital: " " + capital[0], text))
    return text if text.isascii() else UNSPACED_RUN.sub(_as_pairs, text)


def indexed(text: str) -> str:
    """What FTS5 is given for a text. Whole identifiers come last, so that phrases stay intact."""
    words = text.encode("ascii", "replace").translate(_ONLY_ASCII_WORDS).decode().split()
    mixed = [word for word in words if "_" in word or not word.islower()]
    signed = _SIGNED.findall(text) if _SIGN.search(text) else []
    return " ".join([spaced(text), *filter(None, map(whole, mixed + signed))])


@lru_cache(maxsize=20_000)
def whole(word: str) -> str | None:
    """The one term for all of `RetryPolicy`, `retry_policy` or `C++`; None for a plain word."""
    if _SIGNED.fullmatch(word):
        return word.lower().replace("++", "plusplus").replace("#", "sharp")
    if word.isascii() and ("_" in word.strip("_") or _INNER_CAPITAL.search(word)):
        return word.replace("_", "").lower()
    return None


def parts(word: str) -> list[str]:
    """The terms within one match of WORD."""
    terms = spaced(word).replace("_", " ").rstrip("+#").split()
    return terms[:-1] if len(terms) > 1 and UNSPACED_RUN.match(word) else terms


def stems(terms: Iterable[str]) -> dict[str, str]:
    """Each term as the index holds it. FTS5 is asked, so that the two cannot disagree."""
    found = {term: _stem_cache.get(term, "") for term in terms}
    if missing := [term for term, stem in found.items() if not stem]:
        if len(_stem_cache) > _MAX_CACHED_STEMS:
            _stem_cache.clear()
        _stem_cache.update(new := _stemmed_by_fts5(missing))
        found |= new
    return found


def _stemmed_by_fts5(distinct: list[str]) -> dict[str, str]:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f'CREATE VIRTUAL TABLE t USING fts5(x, tokenize="{TOKENIZER}")')
        connection.execute("CREATE VIRTUAL TABLE v USING fts5vocab(t, instance)")
        connection.executemany("INSERT INTO t(rowid, x) VALUES (?, ?)", enumerate(distinct))
        found = dict(connection.execute("SELECT doc, term FROM v WHERE offset = 0"))
    return {term: found.get(index, term) for index, term in enumerate(distinct)}


def _as_pairs(run: re.Match[str]) -> str:
    """Overlapping pairs, then the last character, so that every character begins a term."""
    return " " + " ".join(run[0][index : index + 2] for index in range(len(run[0]))) + " "


def language_of(text: str, terms: set[str], usual: str) -> str:
    """A short text's language, by its stop words, else by its letters, else the `usual` one."""
    if language := evident_language(terms):
        return language
    by_letters = (
        code
        for code, letters in _DISTINCTIVE_LETTERS.items()
        if re.search(f"[{letters}]", text.lower())
    )
    return usual if usual != "en" else next(by_letters, "en")


def roots(words: Iterable[str], language: str) -> dict[str, str]:
    """For each folded word that has one, its root as the keyword index would begin it."""
    if language not in _STEMMERS:
        return {}
    import snowballstemmer  # It loads forty languages, which an English query has no use for.

    stem = snowballstemmer.stemmer(_STEMMERS[language]).stemWord
    found = {fold(word): commonprefix([fold(word), fold(stem(word.lower()))]) for word in words}  # noqa: RUF071
    indexed = stems(found.values())
    return {word: root for word, root in found.items() if len(indexed[root]) >= _MIN_ROOT_LENGTH}


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", spaced(text)))


def are_alike(first: set[str], second: set[str]) -> bool:
    """Whether two texts say nearly the same, given their `words_of`."""
    return len(first & second) >= _MIN_OVERLAP * max(len(first | second), 1)
