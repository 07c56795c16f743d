"""Finds literal secret values: by their shape, their surroundings or the name they are given.

No pattern scans a text. Each is tried only where a substring search has found one of its cues, and
is compiled when that first happens, so an ordinary string costs a few searches.

The lengths and word lists balance missed secrets against ordinary text that is removed for good.
docs/privacy.md, under "Measured", says which texts they were tuned on.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

Span = tuple[int, int, str]
"""Where something to remove starts and ends, and its kind."""

Judge = Callable[[re.Match[str]], Span | None]
"""Decides whether a pattern's match is a secret, and which part of it."""

# Bounds that keep the time linear in the text. Judgements: longer than any ordinary name or value.
_MAX_EXAMINED = 200
_MAX_REREAD = 300
_MAX_NAME = 80


# What a value looks like, wherever it stands.

_PLACEHOLDER = r"""(?x)
      ^ \$ (?: [({] | [A-Z_][A-Z0-9_]*+ (?![a-z]) | [A-Za-z_:.]++ \d? $ | \d $ )    # $VAR
    | ^ (?: \{ .* \} | < .* > | \[ .* \] | %\w+% | @\w+@ | __\w+__ ) $
    | ^ (?: <[A-Za-z_%-]* | \{\{.* | \{[\w.]* | %[sr] | %\(.* | [:@][a-z_]+ | ![A-Za-z_]+ ) $
    | [$\#]\{ | \{\{ | \{[A-Za-z_.]*+\} | ^\[REDACTED | ^&(?:lt|\#x3C);
    | ^ (?: %[sr] [:@/ ]? )++ $ | ^ [a-z_-]+ [-_] (?: api[-_]?key | token ) $    # wrong-api-key
    | \.\.\. | … | \*\*\* | ••• | (?i: ^x+$ | x{5} ) | ^ [\W_0]* $
    | (?i: (?<![a-z0-9])
        (?: your[a-z]* | example | placeholder | change[-_]?(?:me|this) | replace[-_]?(?:me|with)
          | redacted | dummy | todo | here | xxx+ ) (?![a-z0-9]) )
"""
_NOT_A_VALUE = r"""(?ix)
      true | false | null | none | nil | undefined | yes | no | on | off | empty | blank | unset
    | required | optional | missing | hidden | invalid | incorrect | wrong | default | unknown
    | string | str | bytes | text | int | integer | number | bool | boolean | object | any | value
    | pass | pwd | pw | passw(?:or)?d | passphrase | secret | token | key | api[-_]?key | n/a
    | env | auto | prompt | bearer | basic | same-origin | include | omit | inherit
    | [~^<>=v]* \d{1,3} (?: \.[\dx]{1,6} ){1,2} (?: - (?: alpha | beta | rc | \d\. ) [\d.]* )?
"""


# Keys that are known by their shape.

# (kind, prefixes, what follows a prefix)
_VENDORS = (
    # OpenAI, Anthropic, OpenRouter and the many that copy them
    ("api key", "sk-", r"(?:ant|proj|svcacct|admin|or|lf)-[\w-]{20,}+ | [^\W_]{20,}+[\w-]*+"),
    ("api key", "AKIA ASIA ABIA", r"[A-Z0-9]{16}(?![^\W_])"),  # AWS
    ("api key", "AIza", r"[\w-]{30,}+"),  # Google
    ("api key", "sk_live_ sk_test_ rk_live_ rk_test_", r"[^\W_]{16,}+"),  # Stripe
    ("api key", "gsk_ xai- pplx- r8_", r"[^\W_]{32,}+"),  # Groq, xAI, Perplexity, Replicate
    ("api key", "nvapi- pcsk_ lsv2_ tvly-", r"[\w-]{32,}+"),  # NVIDIA, Pinecone, LangSmith, Tavily
    ("api key", "SG.", r"[\w-]{16,32}+\.[\w-]{32,}+"),  # SendGrid
    ("api key", "lin_api_ sb_secret_ PMAK-", r"[\w-]{30,}+"),  # Linear, Supabase, Postman
    ("token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[^\W_]{20,}+"),  # GitHub
    ("token", "github_pat_", r"[^\W_]{20,}+\w*+"),
    ("token", "glpat- glrt- gldt- glptt-", r"[\w-]{20,}+(?:\.\w\w\.\w{9})?"),  # GitLab
    ("token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-", r"\d[\w-]{15,}+"),  # Slack
    ("token", "ya29. hvs. dckr_pat_", r"[\w-]{24,}+(?:\.[\w-]{24,}+)*+"),  # Google, Vault, Docker
    ("token", "hf_ npm_", r"[^\W_]{30,}+"),  # Hugging Face, npm
    ("token", "pypi-", r"Ag[\w-]{30,}+"),
    ("token", "shpat_ shpss_ dop_v1_ dapi", r"[a-f0-9]{32,}+"),  # Shopify, DigitalOcean, Databricks
    ("token", "ntn_ sbp_ nfp_", r"[^\W_]{36,}+"),  # Notion, Supabase, Netlify
    ("token", "ATATT3 sntrys_ sntryu_", r"[\w+/=-]{50,}+"),  # Atlassian, Sentry
    ("token", "eyJ", r"(?<![-_]eyJ)[\w-]{8,}+ \. [\w-]{8,}+ (?:\.[\w-]++){1,3}"),  # JWT
    ("secret", "GOCSPX- whsec_", r"[\w+/=-]{24,}+"),  # Google OAuth, Stripe webhooks
    ("private key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}+"),
)
_VENDOR_PREFIXES = {
    prefix: (kind, rest) for kind, prefixes, rest in _VENDORS for prefix in prefixes.split()
}

_KEY_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_KEY_MASK = bytes(ord("x" if byte in _KEY_CHARACTERS else " ") for byte in range(256))
_SHORTEST_KEY = b"x" * 20


# Secrets that are known by what surrounds them: a PEM header, a URL, a command.

PEM = r"""(?x)
    (?P<begin> -----BEGIN [A-Z0-9 ]{0,20} PRIVATE[ ]KEY (?:[ ]BLOCK)? ----- )
    (?P<body> (?: [^-]++ | -(?!----) )*+ )
    (?P<end> -----END [A-Z0-9 ]{0,20} PRIVATE[ ]KEY (?:[ ]BLOCK)? ----- )?
"""
_PEM_LINES = r"""(?x)
    (?:
        # Between lines: breaks, real or escaped, string syntax, line numbers and headers.
        (?: [\s"',>\#*|→-] | \+(?=\s) | \\++[nr]? | b(?=["']) | \d{1,6}(?=[\s→:|]):?
          | (?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}+ )*+
        [A-Za-z0-9+/=]{16,}+
    )++
    (?: (?:\s|\\[nr])++ [A-Za-z0-9+/=]++ (?= \.\.\. | … | \Z ) (?<![a-z]{4}) )?
"""


AUTHORIZATION = r"""(?ix)
    authorization \\?["']? \]? [ ]?[:=,][ ]? \\?["'`]?
    (?P<scheme> (?: bearer | basic | token | bot | api-?key | negotiate | ntlm ) [ ]++ )?
    (?P<value> [\w+/~-]{6,}+ (?: [.:|][\w+/~-]++ )*+ ={0,2}+ )
"""
BEARER = r"""(?ix)
    bearer [ ]++ (?! https?:// ) (?P<value> [\w+/~-]++ (?: [.:|][\w+/~-]++ )*+ ={0,2}+ )
"""
URL_PASSWORD = r"""(?x)
    :// [^\s:/?\#"'<>\[\]`]{0,100}+ :
    (?! \d++ [?\#,] )                             # a port
    (?P<value> [^\s/"'<>`\\]{1,300} ) @ (?= [\w\[$/{<] )
"""
WEBHOOK = r"""(?x)
    :// (?: hooks\.slack\.com/(?:services|workflows|triggers)/
          | discord(?:app)?\.com/api/webhooks/
          | api\.telegram\.org/bot (?=\d) )
    (?P<value> [\w:-]{8,}+ (?: /[\w-]++ ){0,2} /[\w-]{20,}+ | \d++:[\w-]{30,}+ )
"""
CURL_USER = r"""(?x)
    curl [ ] (?: [^\n] | (?<=\\)\n ){0,200}? (?<=\s) (?: -u[ ]? | --user[ =] ) ["']?
    [^\s:"']{0,100}+ : (?P<value> [^\s"'`\\]++ )
"""
SHORT_FLAG = r"""(?x)
    (?: mysql[a-z]{0,6} [ ] [^\n|;&]{0,100}? (?<=[ ]) -p | sshpass [ ] -p [ ]? )
    ["']? (?P<value> [^\s"'`\\]{3,}+ )
"""
SQL_PASSWORD = r"""(?x)
    (?: (?i: identified [ ] (?: with [ ] \w{1,40} [ ] )? by )
      | PASSWORD (?<=[ ]PASSWORD) | (?i: password (?<=with[ ]password) ) )
    [ ] ' (?P<value> [^'\s]++ ) '
"""
XML_PASSWORD = r"(?ix) password> (?P<value> [^<>\s]++ ) </ [\w:]{0,40} password>"


# Secrets that are known by the name that they are assigned to.

ASSIGNMENT = r"""(?x)
    (?! (?<![\w-]) \w{3,10}+ [ ] [\w(] (?<!ENV[ ]PASSWORD[ ].) )       # a word in a sentence
    (?P<word> (?i: pass (?: word | wd | phrase )? | pwd | secret | token | key | auth ) )
    (?i: [_-]? (?: \d{1,2} | base | value | prod | production | staging | dev | live ) )?
    (?: (?: \\?["'] \]? | \*\* )? [ \t]{0,40}+
        (?: : [ ] [\w.\[\]|& ]{1,30}? [ ] (?= =[ ] ) )?                  # a type
        (?P<sign> := | => | :-(?=\w) | \?= | =(?![=~]) | :(?![:?]) ) (?: \*\*(?=[ ]) )? [ \t]{0,40}+
      | (?P<space> [ ] ) (?= [^\s=:-] )                                # after a flag
    )
    (?: [bru]? " (?P<double> (?: [^"\\\n] | \\. )*+ ) " (?!\w)
      | [bru]? ' (?P<single> [^'\n]*+ ) ' (?!\w)
      | \\" (?P<escaped> [^"\\\n]*+ ) \\"
      | [`"']? (?P<bare> (?:
            # CJK ends a value with no space. Listing all that is not CJK compiles faster.
            (?= [\x00-\u2e7f\ufff0-\U0010ffff] ) [^\s"'`\\;&,]
          | [;&,] (?! [\w -]{1,30}[=:] | \s ) )++ )
    )
"""
# Matched against the reversed text before the secret word.
_NAME_BACKWARDS = r"( (?: (?![nrt]\\) [\w.-] )*+ )"

_KEY_OWNERS = "api|secret|access|private|account|master|encryption|signing|license|auth|app|client"
_TOKEN_OWNERS = "api|access|auth|refresh|bearer|bot|secret|private|session|github|gh|npm|hf|slack"
# (kind, whether the name alone is proof, how the name's words end)
_NAMES = (
    (None, False, r"(?: public | pub | publishable | cache | primary | idempotency | host ) _key"),
    (None, False, r"(?: page | next | continuation | sync | cancel | public_key ) _?token"),
    ("password", True, r"pass(?:word|wd|phrase) | (?<!old)pwd"),
    (
        "password",
        True,
        r"(?: db | smtp | mail | admin | root | user | redis | mysql | ssh ) _?pass",
    ),
    ("password", True, r"^(?:require)?pass"),
    ("secret", True, r"secret"),
    ("api key", True, rf"(?:{_KEY_OWNERS}) _?key"),
    ("token", True, rf"(?:{_TOKEN_OWNERS}) _?token"),
    ("token", False, r"token | (?:^|_)auth"),
    ("api key", False, r"_key"),
    ("password", False, r"_pass"),
)
_LABEL = r"""(?ix)
    \b (?: the | an? | is | are | must | be | to | of | for | not | no | enter | please | or | in
         | pass\w* | mot | de | wachtwoord | kennwort | senha ) \b
"""
_LOCATION = r"""(?x)
      [a-z][a-z0-9+]*:// | arn: | [A-Z]:\\ | (?:~|\.\.?)/
    | / (?: [a-z_.-]+ | Users ) (?: / | $ )
    | (?: \. [a-z]\d? [a-z_]++ )++ $                                    # a relative import
    | [\w./-]+ \. (?: pem | key | json | txt | crt | p12 | ya?ml | env ) $
"""
_PROSE_WORD = r"""(?x)
      [a-z]{1,5} | [a-z]+ (?: ed | ing | ly | [ai]ble | tion | ment | ory | [^s]s )
    | instead | before | unless | without | through | because | should | cannot | itself | either
    | switch | parameter | variable | present | absent | correct | secure | strong | forgotten
"""
_SECRET_WORD = r"(?i) pass | pwd | secret | token | key | cred | auth"
_VARIABLE = r"""(?x)
    ^_ | ^[a-z]+\d?(?:_[a-z]+\d*)+$ | ^[A-Z]+\d*(?:_[A-Z0-9]+)+$
    | ^[A-Za-z_]*(?i:pass(?:w(?:or)?d)?|pwd|secret|token|key)\d?$
"""
_TECHNICAL = r"""(?ix)
    (?: sha | md | base | utf | aes | rsa | argon | pbkdf | bytes | u?int | ed | x | [hr]s | oauth )
    -? \d+ [a-z-]* | \d+ [-+] [a-z\d-]*
"""


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE | re.ASCII)


def _find_at_cue(text: str, haystack: str, cue: str, pattern: str, judge: Judge) -> Iterator[Span]:
    """Try `pattern` on `text` wherever `haystack`, which has the same offsets, holds `cue`."""
    match_at = compiled(pattern).match
    position = haystack.find(cue)
    while position >= 0:
        resume = position + len(cue)
        if match := match_at(text, position):
            if span := judge(match):
                yield span
                resume = max(resume, span[1])
            else:
                # An innocent value can hold a secret, but rereading long ones would be quadratic.
                resume = max(resume, match.end() - _MAX_REREAD)
        position = haystack.find(cue, resume)


def is_placeholder(value: str) -> bool:
    return bool(
        compiled(_NOT_A_VALUE).fullmatch(value)
        or compiled(_PLACEHOLDER).search(value[:_MAX_EXAMINED])
    )


def looks_random(value: str) -> bool:
    """Whether it is long, and changes between digits and letters or cases as no name does."""
    if len(value) < 12 or not compiled(r"[\w+/=.~:|%-]++").fullmatch(value):
        return False
    digits = len(compiled(r"[A-Za-z]\d | \d[A-Za-z]").findall(value))
    cases = len(compiled(r"[a-z][A-Z](?![a-z]{2})").findall(value))
    return digits + cases >= 3


def vendor_keys(text: str, raw: bytes) -> Iterator[Span]:
    """Yield the keys in `text`. `raw` is the same text with one byte for each character."""
    if words := _long_words(raw):
        for prefix in filter(words.__contains__, _VENDOR_PREFIXES):
            yield from _keys_with(text, prefix)


def _long_words(raw: bytes) -> str:
    """Return the words long enough to be a key: far less to search for each vendor's prefix."""
    mask = raw.translate(_KEY_MASK) + b" "
    words = []
    end = 0
    while (start := mask.find(_SHORTEST_KEY, end)) >= 0:
        end = mask.find(b" ", start)
        words.append(raw[start:end])
    return b" ".join(words).decode()


def _keys_with(text: str, prefix: str) -> Iterator[Span]:
    kind, rest = _VENDOR_PREFIXES[prefix]

    def judge(match: re.Match[str]) -> Span | None:
        sample = compiled(r"(?i) [-_.]x{8}[-x]*$ | [-_]your[-_] | ^akiax{16}").search(match[0])
        return None if sample else (*match.span(), kind)

    # A key starts a word, or follows an escape such as \n or %20.
    start = r"(?: (?<![^\W_]) | (?<=\\[nrt]) | (?<=%[0-9A-F]{2}) )"
    return _find_at_cue(text, text, prefix, f"{start} {re.escape(prefix)} (?:{rest})", judge)


def private_key(match: re.Match[str]) -> Span | None:
    """A header alone is no key: programs and manuals quote it."""
    body = match["body"]
    lines = compiled(_PEM_LINES).match(body)
    if match["end"]:
        if lines:
            whole = len(body) - lines.end() < 200
        else:
            whole = bool(compiled(r"(?:\s|\\[nr])*+ MI (?:[\w+/=\s]|\\[nr])*+").fullmatch(body))
        if whole:
            return *match.span(), "private key"
    return (match.start(), match.start("body") + lines.end(), "private key") if lines else None


def unless_placeholder(kind: str) -> Judge:
    def judge(match: re.Match[str]) -> Span | None:
        return None if is_placeholder(match["value"]) else (*match.span("value"), kind)

    return judge


def credential(match: re.Match[str]) -> Span | None:
    """What follows Bearer or Basic, unless it is the next word of a sentence or a variable."""
    value = match["value"]
    sign = r"[\d=] | [a-z][A-Z].?[A-Z]" if match.groupdict().get("scheme") else r"^(?=.{20}).*\d"
    literal = looks_random(value) or compiled(sign).search(value)
    return (*match.span("value"), "token") if literal and not is_placeholder(value) else None


def named_value(match: re.Match[str]) -> Span | None:
    text, at = match.string, match.start()
    backwards = text[max(0, at - _MAX_NAME) : at][::-1]
    stem = compiled(_NAME_BACKWARDS).split(backwards, maxsplit=1)[1]
    name = stem[::-1] + match["word"]
    lead = backwards[len(stem) :][::-1]
    is_flag = name.startswith("--")
    if match["space"] and not (is_flag or lead.endswith(("ENV ", "setenv "))):
        return None
    words = "_".join(_words(name))
    kind, proof = _meaning(words)
    if kind is None:
        return None

    quoted = match.lastgroup != "bare"
    start, end = _unpacked(match, lead) or match.span(match.lastgroup or 0)
    value = text[start:end]
    if not quoted:
        value = value.rstrip(",;.:)]}>")
    if len(value) < 3 or is_placeholder(text[start:end]) or is_placeholder(value):
        return None
    if compiled(_LOCATION).match(value[:_MAX_EXAMINED]) or _repeats_name(value, words):
        return None

    if not proof:
        is_setting = name.isupper() or kind != "api key"
        secret = is_setting and looks_random(value) and (quoted or not _is_code(value))
    elif quoted:
        secret = _is_secret_string(match, value, kind, name, lead)
    else:
        secret = _is_secret_word(match, value, kind, name, lead)
    return (start, start + len(value), kind) if secret else None


def _unpacked(match: re.Match[str], lead: str) -> tuple[int, int] | None:
    """In `user, password = "kai", "x"`, return where the name's own string is."""
    if match["sign"] != "=" or not lead.endswith(", ") or match.lastgroup == "bare":
        return None
    names = lead.rpartition("\n")[2]
    if not compiled(r"\s*+ (?: [\w.]++ ,[ ] ){1,4}").fullmatch(names):
        return None
    more = r""" (?: ,[ ] (?P<quote>["']) (?P<value>[^"'\n]*+) (?P=quote) )"""
    own = compiled(f"{more}{{{names.count(',')}}}").match(match.string, match.end())
    return own.span("value") if own else None


def _words(name: str) -> list[str]:
    return [word.lower() for word in compiled(r"[A-Z]?[a-z]+ | [A-Z]+(?![a-z])").findall(name)]


def _meaning(words: str) -> tuple[str | None, bool]:
    for kind, proof, ending in _NAMES:
        if compiled(f"(?:{ending})$").search(words):
            return kind, proof
    return None, False


def _repeats_name(value: str, words: str) -> bool:
    """Whether the value is itself the name of a secret: a field, a header or a variable."""
    if not compiled(r"[A-Za-z_.:-]{1,80}\d?").fullmatch(value):
        return False
    if not compiled(_SECRET_WORD).search(value):
        return False
    own = set(_words(value)) - {"x", "auth", "new", "current", "my"}
    return own <= set(words.split("_")) or "." in value or (value.isupper() and "_" in value)


def _is_code(value: str) -> bool:
    """Whether unquoted text is a call, a look-up, an attribute or a named variable."""
    if compiled(r"[*&$!(\[{-]* (?: [A-Za-z_][\w.:?!>-]*+ [(\[<{] ) | [(\[{]").match(value):
        return True
    path = compiled(r"[*&@$]? [A-Za-z_]\w*+ (?: (?: [?!]?\. | :: | -> ) \w++ )++ !?")
    return bool(path.fullmatch(value)) and not any(map(looks_random, value.split(".")))


def _is_secret_string(match: re.Match[str], value: str, kind: str, name: str, lead: str) -> bool:
    # In `"password=" + x + "&"` the first quote ends a string, and in `a ? "password" : "text"`
    # nothing is assigned.
    if value[0] in " ,)];" or value[0] == value[-1] in "+." or lead.endswith(('? "', "? '")):
        return False
    has_digit = any(map(str.isdigit, value))
    if kind != "password":
        return " " not in value and (len(value) >= 6 if has_digit else _is_long_word(value, name))
    if " " in value:
        is_label = compiled(_LABEL).search(value) or not value.isascii() or value[0].isupper()
        return not is_label
    if has_digit:
        return True
    # A capitalised or non-Latin word is a translation of the label.
    word = value.rstrip(":?!*.")
    is_label = (word.istitle() and word.isalpha()) or not word.isascii()
    return not is_label or (match["sign"] == "=" and not compiled(_LABEL).search(word))


def _is_long_word(value: str, name: str) -> bool:
    return value.isascii() and len(value) >= (8 if name.isupper() else 12)


def _is_secret_word(match: re.Match[str], value: str, kind: str, name: str, lead: str) -> bool:
    """Whether an unquoted value is a literal, as in a settings file, rather than code or prose."""
    if _is_code(value) or not (value.isascii() or any(map(str.isdigit, value))):
        return False
    text = match.string
    rest = text[match.start("bare") + len(value) : match.end() + 2]
    tight = text[match.start("bare") - 1] in "=-" or text[match.start("bare") - 2] == "="
    tight = tight and text[match.start("sign") - 1] != " "
    in_list = lead.endswith((";", "?", "&"))
    if value.isdigit():
        is_count = name.lower() == "pass"  # pass=1234 fail=0
        return len(value) >= (4 if kind == "password" and not is_count else 12)
    if tight and (name.isupper() or in_list or name.startswith("-")):
        is_argument = rest.startswith((",", ")")) and value.isidentifier()
        if not is_argument:
            return kind == "password" or len(value) >= 6
    if looks_random(value):
        return True
    line = lead.rpartition("\n")[2]
    alone = not line.strip(" -") and (rest[:1] in ("", "\r", "\n") or rest == " #")
    # A variable's name marks where its words meet. In YAML, `mysecretpassword` is the password.
    run_together = alone and match["sign"] == ":" and value.isalnum() and value.islower()
    if (
        value.isidentifier()
        and not run_together
        and compiled(_VARIABLE).search(value[:_MAX_EXAMINED])
    ):
        return False
    if compiled(r"[\d!@\#$%^]").search(value):
        return len(value) >= 6 and not compiled(_TECHNICAL).fullmatch(value)
    # A plain word counts only where neither a sentence nor a program would put one.
    if compiled(_PROSE_WORD).fullmatch(value) or not value.islower() or "_" in value:
        return False
    if match["space"]:
        return kind == "password" or len(value) >= 12
    return alone and (match["sign"] == ":" or (tight and not line))


_password = unless_placeholder("password")

# Each cue, in lower case, with the patterns to try where it starts. It follows the judges it names.
_CUES: dict[str, tuple[tuple[str, Judge], ...]] = {
    "-----begin": ((PEM, private_key),),
    "://": (
        (URL_PASSWORD, _password),
        (WEBHOOK, unless_placeholder("webhook")),
    ),
    "auth": ((AUTHORIZATION, credential), (ASSIGNMENT, named_value)),
    "bearer ": ((BEARER, credential),),
    "curl ": ((CURL_USER, _password),),
    "mysql": ((SHORT_FLAG, _password),),
    "sshpass": ((SHORT_FLAG, _password),),
    "identified ": ((SQL_PASSWORD, _password),),
    "pass": (
        (ASSIGNMENT, named_value),
        (SQL_PASSWORD, _password),
        (XML_PASSWORD, _password),
    ),
    "pwd": ((ASSIGNMENT, named_value),),
    "secret": ((ASSIGNMENT, named_value),),
    "token": ((ASSIGNMENT, named_value),),
    "key": ((ASSIGNMENT, named_value),),
}


def find_secrets(text: str, allowed: Callable[[str], bool]) -> list[Span]:
    """Return the secrets in `text`, the most specific kinds first. Spans may overlap."""
    if len(text) < len("pwd=abc"):
        return []
    # One byte for each character, so that offsets hold for the text too.
    raw = text.encode("ascii", "replace")
    spans = list(vendor_keys(text, raw))
    folded = raw.lower().decode()
    for cue in filter(folded.__contains__, _CUES):
        for pattern, judge in _CUES[cue]:
            spans += _find_at_cue(text, folded, cue, pattern, judge)
    return [span for span in spans if not allowed(text[span[0] : span[1]])] if spans else spans
