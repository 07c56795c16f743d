"""Secrets that are known by what surrounds them: a PEM header, a URL, a command."""

import re

from palacelog.ledger._privacy.matching import Judge, Span, compiled
from palacelog.ledger._privacy.values import is_placeholder, looks_random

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
