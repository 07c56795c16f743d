"""Secrets that are known by the name that they are assigned to, or stand beside."""

import re
from collections.abc import Iterator
from functools import lru_cache

from palacelog.ledger.privacy.rules import Guard, Rule, Span, before, compiled
from palacelog.ledger.privacy.values import (
    VALUE,
    is_code,
    is_literal,
    is_made_up_word,
    is_placeholder,
    is_prose_word,
    is_technical,
    is_variable,
    looks_like_key,
    looks_like_password,
    looks_random,
)

_MAX_NAME = 80  # A judgement: longer than any ordinary name.
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

_CUES = "pass|pw|psk|secret|token|key|auth|cred|salt|pepper|_pin"
_WORD = r"""
    (?P<word> (?i: pass (?: word | wd | phrase | code )? | pwd? | psk | secret | token | key | auth
                 | cred (?: ential )? s? | salt | pepper | _pin ) )
    (?i: (?<=word)s | (?<=secret)string
       | [_-]? (?: \d{1,2} | base | value | data | text | plain | b64 | hex
                 | prod | production | staging | dev | live | test | old | new ) )?
"""
_ASSIGNMENT = r"""(?x)
    (?! (?<![\w-]) \w{3,10}+ [ ] (?!string) [\w(] )                          # a word in a sentence
    {WORD}
    (?: (?: \\?["'] \]? | \*\* | ` | \] | \[\d*\] | [ ]string )? [ \t]{0,40}+
        (?: : [ ] [\w.\[\]|& ]{1,30}? [ ] (?= =[ ] ) )?                  # a type
        (?P<sign> := | => | :-(?=\w) | \?= | =(?![=~]) | :(?![:?]) ) (?: \*\*(?=[ ]) )? [ \t]{0,40}+
      | (?P<space> [ ] ) (?= [^\s=:-] )                                # after a flag
    )
    (?: \[ (?=") (?<=s":\[)
      | (?: \[\]byte | [\w.:]{0,20} (?: Secret\w{0,6} | [sS]tring | [.:]from | Some ) )
        \( (?=["']) )?
    (?: [bru@]? " (?P<double> (?: [^"\\\n] | \\. )*+ ) " (?!\w)
      | [bru]? ' (?P<single> [^'\n]*+ ) ' (?!\w)
      | \\" (?P<escaped> [^"\\\n]*+ ) \\"
      | [`"']? (?P<bare> (?:
            # CJK ends a value with no space. Listing all that is not CJK compiles faster.
            (?= [\x00-\u2e7f\ufff0-\U0010ffff] ) [^\s"'`\\;&,]
          | [;&,] (?! [\w -]{1,30}[=:] | \s ) )++ )
    )
""".replace("{WORD}", _WORD)
_SIGN_OR_SPACE = r"""
    [\w-]{0,40}+ (?: (?P<sign> [\\"'*`\[\]\d]{0,200}+ (?: [ ]string )? [ \t]{0,40}+ [:=?] ) | [ ] )
"""
# Ends where the value starts. The last group says what joins the two.
_PAIR = r"""(?x)
    {WORD}
    (?: (?P<field>                                    # name: DB_PASSWORD, then value: ...
            (?: ["']? [\s,:={]{1,60}+
                (?: "? (?i: type | description | sensitive ) "?
                    [ ]*+ [=:] [^\n,]{1,80}+ [\s,]++ ){0,3}+
                ["']? (?i: (?:parameter)? value | default | content ) ["']? [ ]*+ [=:] [ ]*+
              | </\w++> \s*+ < (?: value | string ) >
              | ["']? [ ] (?: -- (?: value | body | secret-string ) [ =] | -b [ ] ) ) )
      | (?P<element> (?: " | [ ][\w:]++="[^"\n]{0,40}+" )? > (?: <!\[CDATA\[ )? )
      | (?P<argument> ["'] , [ ]? b? (?=["']) )
      | (?P<fallback> (?: ["'][)\]] )? [ ] (?: \|\| | \?[?:] | or ) [ ] (?=["']) )
      | (?P<typed> ["'] \]? ["']? \) \. (?: fill | type | send_?[kK]eys ) \( (?=["']) )
      | (?P<compared> [ ] [=!]==? [ ] (?=["']) )
      | (?P<call> \( b? (?=["']) )
      | (?P<cell> [*`]{0,2} [ ]++ [|│] [ ]++ )
      | (?P<below> (?: : (?: [ ][|>]-? )? | \.txt )? \r?\n [ \t]*+ )
      | (?P<space> ["']? [ \t]{1,40}+ (?= ["'] | [^\s=:(-] \S{2} ) )
    )
""".replace("{WORD}", _WORD)
_SETTER = r"""(?ix)
    (?: define | env | environ\.get | env\.fetch | put | set\w{0,20} | property | header | fill )
    \( b?["']\#? $
"""
_GETTER = r"(?i) _* (?: get | read | ask | prompt | fetch | load | has | is | require | find )"
# The start of a line that gives a setting its value after a mere space.
_DIRECTIVE = r"""(?x)
    (?: \#[ ]*define | \bENV | \bsetenv | \bSetEnv | \bsetx | \bset [ ]-[a-zA-Z]+ | _header
      | \b(?i: config | configure | secrets ) [ ] (?i: set )
      | \b(?: login | user ) [ ] \S+ (?= \s+ password$ ) )
    [ ]++ ["']? [\w.:-]++ $
    | (?: ^\s* | -- ) (?: requirepass | masterauth | bindpw | rootpw | auth_pass ) $
    | [ ] - (?: (?: src | dest )? (?: store | key ) pass | Password ) $
"""
_AFTER_USER = r"""(?x)
    (?i: user (?:_?name)? | login ) ["']? [ ]? [=:] [ ]? ["']? [a-z] [\w.@-]*+ ["']? ,? \s++ ["']? $
"""
_SPACED_PASSWORD = r"""(?mx)
      (?= [a-z ]{0,16} [^aeiouy\W]{3} ) [a-z]{4} (?: [ ][a-z]{4} ){3} (?! [ ]?\w )      # Google's
    | (?: [A-Z][a-z]++ [ ] ){2,4} \d{2,4}+ !? (?= \r?$ )
"""

_KEY_OWNERS = (
    "api|secret|access|private|account|master|encryption|signing|license|auth|app|client"
    "|subscription|pre_?shared|hmac|jwt|aes|admin|unseal|recovery|application|consumer|licence"
)
_TOKEN_OWNERS = "api|access|auth|refresh|bearer|bot|secret|private|session|github|gh|npm|hf|slack"
_PASSWORD_OWNERS = (
    "db|smtp|mail|admin|root|user|redis|mysql|ssh|require|wifi|wlan|store|key|bind|become|sudo|ftp"
    "|proxy|ldap|mqtt|pg|postgres|mongo|auth|vpn|login|default|database|imap|sql|vault"
)
# (kind, whether the name alone is proof, how the name's words end)
_NAMES = (
    (
        None,
        False,
        r"(?: public | pub | publishable | cache | primary | idempotency | host | socket ) _key",
    ),
    (None, False, r"(?: page | next | continuation | sync | cancel | public_key ) _?token"),
    ("password", True, r"pass(?:word|wd|phrase) | (?<!old)pwd"),
    ("password", True, rf"(?:{_PASSWORD_OWNERS}) _? (?: pass | pw )"),
    ("password", True, r"^pass | passcode | (?:^|_) psk | masterauth"),
    ("password", True, r"(?: sim | card | user | admin | device | door | unlock | so ) _pin"),
    ("secret", True, r"secret"),
    ("api key", True, rf"(?:{_KEY_OWNERS}) _?key"),
    ("token", True, rf"(?:{_TOKEN_OWNERS}) _?token"),
    ("token", False, r"token"),
    ("api key", False, r"(?:^|_) key"),
    ("password", False, r"_pass | (?:^|_) (?: pw | auth | creds? | credentials? | salt | pepper )"),
)
_LABEL = r"""(?ix)
    \b (?: the | an? | is | are | must | be | to | of | for | not | no | enter | please | or | in
         | pass\w* | mot | de | wachtwoord | kennwort | senha ) \b
"""
_SECRET_WORD = r"(?i) pass | pwd | secret | token | key | cred | auth"


def _assigned_value(match: re.Match[str]) -> Iterator[Span]:
    name, lead = _name_at(match)
    kind, proof = meaning(name)
    if kind is None or (match["space"] and not name.startswith("--")):
        return
    if name.lower() == "pass" and (lead.endswith("::") or match[0].startswith("PASS:")):
        return  # A module's name, or a test's verdict.
    quoted = match.lastgroup != "bare"
    start, end = _unpacked(match, lead) or match.span(match.lastgroup or 0)
    whole = match.string[start:end]
    value = whole if quoted else whole.rstrip(",;.:)]}>")
    if not is_literal(value) or is_placeholder(whole) or _repeats_name(value, name):
        return
    if not proof:
        secret = _is_secret_anyway(value, kind, name) and (quoted or not is_code(value))
    elif quoted:
        secret = _is_secret_string(match, value, kind, name, lead)
    else:
        secret = _is_secret_word(match, value, kind, name, lead)
    if secret:
        more = None if quoted else compiled(_SPACED_PASSWORD).match(match.string, start)
        yield start, more.end() if more else start + len(value), kind


def _paired_value(match: re.Match[str]) -> Iterator[Span]:
    """A value that stands beside its name without being assigned to it."""
    name, lead = _name_at(match)
    kind, proof = meaning(name)
    if kind is None or (match.lastgroup == "element" and "<" not in lead):
        return
    if not (found := compiled(VALUE).match(match.string, match.end())):
        return
    link, quoted, value = match.lastgroup, bool(found["quote"]), found["value"]
    if link in ("element", "field"):
        value = value.partition("</")[0].removesuffix("]]>")
    if not quoted:
        value = value.rstrip(",;.)}")
    if not (proof or looks_like_key(value)):  # Settled first, as it needs few patterns compiled.
        return
    if not is_literal(value) or _repeats_name(value, name):
        return
    end = found.start("value") + len(value)
    line = lead.rpartition("\n")[2]
    ends_line = match.string[end : end + 1] in ("", "\r", "\n")
    match link:
        case "element":
            is_place = match.string.startswith(("</", "]]>"), end) and "<" in line
            is_sure = is_place and line.endswith(("<", ":"))
        case "fallback":
            is_place, is_sure = True, name.rpartition(".")[2].isupper()
        case "compared":
            is_place, is_sure = True, False
        case "field" | "typed":
            is_place = True
            is_sure = quoted or not is_code(value)
        case "argument":
            is_place = line.endswith(('("', "('", '(b"', '("#', "('#"))
            is_sure = bool(compiled(_SETTER).search(line))
        case "call":
            is_place = " " not in value and not compiled(_GETTER).match(name.rpartition(".")[2])
            is_sure = bool(
                compiled(r"(?:^|\.) (?: set | with | Set | With ) | \.pass").search(name)
            )
        case "space":
            is_sure = bool(compiled(_DIRECTIVE).search(line + name)) and not is_code(value)
            is_sure = is_sure and (quoted or not is_prose_word(value.lower()))
            if line.rstrip().endswith("define"):  # Most such macros are numbers or names.
                is_place = quoted and match["word"].lower() not in value.lower()
            else:
                is_place = is_sure or name.lower() not in ("pass", "pwd")
            is_directive = ends_line and not line.strip() and len(_words(name)) > 1
            is_sure = is_sure or ((is_directive or quoted) and is_made_up_word(value))
        case "below":
            is_shown = match[0].rstrip().endswith((":", "|", ">", "-")) or "cat " in line
            is_place, is_sure = ends_line and is_shown, False
        case _:
            is_place, is_sure = True, is_made_up_word(value) and len(value) >= 12
    if proof and is_sure:
        secret = not _is_label(value) and (kind == "password" or len(value) >= 8)
    elif proof and kind == "password":
        secret = looks_like_password(value)
    else:
        secret = looks_like_key(value) and (proof or _is_secret_anyway(value, kind, name))
    if is_place and secret:
        yield found.start("value"), end, kind


def _name_at(match: re.Match[str]) -> tuple[str, str]:
    """Return the whole name that ends in the matched word, and the text that leads up to it."""
    lead = before(match, _MAX_NAME)
    start = len(lead.rstrip(_NAME_CHARACTERS))
    if lead[start - 1 : start + 1] in ("\\n", "\\r", "\\t"):
        start += 1
    return lead[start:] + match["word"], lead[:start]


def _is_secret_anyway(value: str, kind: str, name: str) -> bool:
    """Whether the value settles what a name such as `maps_key` or `auth` leaves open."""
    if kind == "api key":
        is_setting = name.isupper() or name.lower().startswith("x-")
        is_mixed = not (value.islower() or value.isupper()) and len(value) >= 24
        if name.lower() == "key":  # Of a map, more often than not.
            return name.isupper() and looks_like_key(value)
        return looks_random(value) if is_setting else is_mixed and looks_like_key(value)
    if kind == "token":
        return looks_random(value)
    if name.isupper() and compiled(r"\w++ [:/] [^\s/]{6,}+").fullmatch(value):  # user/password
        return is_literal(value.replace("/", ":").partition(":")[2])
    if name.isupper() and is_made_up_word(value):
        return True
    is_unlike_name = name.isupper() or not compiled(r"[a-z\d_-]++").fullmatch(value)
    return looks_like_key(value) or (looks_like_password(value) and is_unlike_name)


def _is_label(value: str) -> bool:
    """Whether it is what a form or a message would show for the name, in some language."""
    if " " in value:
        is_sentence = value[0].isupper() and not any(map(str.isdigit, value))
        return is_sentence or not value.isascii() or bool(compiled(_LABEL).search(value))
    word = value.rstrip(":?!*.")
    return not any(map(str.isdigit, value)) and (
        (word.istitle() and word.isalpha()) or not word.isascii()
    )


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


@lru_cache(maxsize=1024)
def meaning(name: str) -> tuple[str | None, bool]:
    """Return the kind of secret that a name stands for, and whether the name alone proves it."""
    words = "_".join(_words(name))
    for kind, proof, ending in _NAMES:
        if _may_end(ending, words) and compiled(f"(?:{ending})$").search(words):
            return kind, proof
    return None, False


def _may_end(ending: str, words: str) -> bool:
    """Spares compiling the endings that lack the name's last word, where that is a common one."""
    return all(last in ending for last in ("key", "token", "secret") if words.endswith(last))


def _repeats_name(value: str, name: str) -> bool:
    """Whether the value is itself the name of a secret: a field, a header or a variable."""
    if name.rpartition(".")[2] == value:
        return True
    if not compiled(r"[A-Za-z_.:-]{1,80}\d?").fullmatch(value):
        return False
    if not compiled(_SECRET_WORD).search(value):
        return False
    own = set(_words(value)) - {"x", "auth", "new", "current", "my"}
    return own <= set(_words(name)) or "." in value or (value.isupper() and "_" in value)


def _is_secret_string(match: re.Match[str], value: str, kind: str, name: str, lead: str) -> bool:
    # In `"password=" + x + "&"` the first quote ends a string, and in `a ? "password" : "text"`
    # nothing is assigned.
    if value[0] in " ,)];" or value[0] == value[-1] in "+." or lead.endswith(('? "', "? '")):
        return False
    has_digit = any(map(str.isdigit, value))
    if kind != "password" and " " in value:
        return name.isupper() and kind == "secret" and value.islower() and not _is_label(value)
    if kind != "password":
        return len(value) >= 6 if has_digit else _is_long_word(value, name)
    if not _is_label(value):
        return True
    # A table of translations has no assignments, and no user's name beside the label.
    is_setting = match["sign"] == "=" or compiled(_AFTER_USER).search(lead)
    return bool(is_setting) and " " not in value and not compiled(_LABEL).search(value)


def _is_long_word(value: str, name: str) -> bool:
    return value.isascii() and len(value) >= (8 if name.isupper() else 12)


def _is_secret_word(match: re.Match[str], value: str, kind: str, name: str, lead: str) -> bool:
    """Whether an unquoted value is a literal, as in a settings file, rather than code or prose."""
    if is_code(value) or not (value.isascii() or any(map(str.isdigit, value))):
        return False
    text = match.string
    rest = text[match.start("bare") + len(value) : match.end() + 2]
    tight = text[match.start("bare") - 1] in "=-" or text[match.start("bare") - 2] == "="
    tight = tight and text[match.start("sign") - 1] != " "
    in_list = lead.endswith((";", "?", "&"))
    if value.isdigit():
        is_count = name.lower() == "pass"  # pass=1234 fail=0
        return len(value) >= (4 if kind == "password" and not is_count else 12)
    is_header = name.lower().startswith("x-") and is_made_up_word(value)
    if is_header or (tight and (name.isupper() or in_list or name.startswith("-"))):
        is_argument = rest.startswith((",", ")")) and value.isidentifier()
        if not is_argument:
            return kind == "password" or len(value) >= 6
    if looks_random(value) or (
        kind == "password" and compiled(_SPACED_PASSWORD).match(text, match.start("bare"))
    ):
        return True
    line = lead.rpartition("\n")[2]
    alone = not line.strip(" -") and (rest[:1] in ("", "\r", "\n") or rest == " #")
    # A variable's name marks where its words meet. In YAML, `mysecretpassword` is the password.
    run_together = alone and match["sign"] == ":" and value.isalnum() and value.islower()
    if not run_together and is_variable(value):
        return False
    if compiled(r"[\d!@\#$%^]").search(value):
        return len(value) >= 6 and not is_technical(value)
    # A plain word counts only where neither a sentence nor a program would put one.
    is_word = is_prose_word(value) and not (alone and len(value) >= 12)
    if is_word or "_" in value or not (value.islower() or (alone and is_made_up_word(value))):
        return False
    if match["space"]:
        return kind == "password" or len(value) >= 12
    if compiled(_AFTER_USER).search(lead) and alone and "." not in name:
        return not compiled(_SECRET_WORD).search(value)
    is_name = not tight and compiled(_SECRET_WORD).search(value)
    if (tight or alone) and not is_name and is_made_up_word(value):
        return not rest.startswith((",", ")"))
    return alone and (match["sign"] == ":" or (tight and not line))


def _may_be_assigned(text: str, position: int) -> bool:
    """Whether a sign follows the name, or it may be a flag. Else `_ASSIGNMENT` finds no secret."""
    found = compiled(_SIGN_OR_SPACE).match(text, position)
    is_flag = "--" in text[max(0, position - 2 * _MAX_NAME) : position]
    return bool(found and (found["sign"] or is_flag))


GUARDS: dict[str, Guard] = {_ASSIGNMENT: _may_be_assigned}

RULES: tuple[Rule, ...] = (
    (_CUES, _ASSIGNMENT, _assigned_value),
    (_CUES, _PAIR, _paired_value),
)
