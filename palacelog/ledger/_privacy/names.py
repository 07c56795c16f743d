"""Secrets that are known by the name that they are assigned to."""

import re

from palacelog.ledger._privacy.matching import Span, compiled
from palacelog.ledger._privacy.values import is_placeholder, looks_random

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
            [^\s"'`\\;&,\u2e80-\uffef]                                 # no space comes before CJK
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


def named_value(match: re.Match[str]) -> Span | None:
    text, at = match.string, match.start()
    backwards = text[max(0, at - 80) : at][::-1]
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
    if compiled(_LOCATION).match(value[:200]) or _repeats_name(value, words):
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
    if value.isidentifier() and not run_together and compiled(_VARIABLE).search(value[:200]):
        return False
    if compiled(r"[\d!@\#$%^]").search(value):
        return len(value) >= 6 and not compiled(_TECHNICAL).fullmatch(value)
    # A plain word counts only where neither a sentence nor a program would put one.
    if compiled(_PROSE_WORD).fullmatch(value) or not value.islower() or "_" in value:
        return False
    if match["space"]:
        return kind == "password" or len(value) >= 12
    return alone and (match["sign"] == ":" or (tight and not line))
