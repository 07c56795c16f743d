"""Secrets that a sentence gives, or a label in a language other than English.

Nothing in a sentence marks a value off, so it must look unlike a word, and stand right behind the
label or behind a link such as "is" or a colon.
"""

import re
from collections.abc import Iterator

from palacelog.ledger.privacy.rules import Judge, Rule, Span, before, compiled
from palacelog.ledger.privacy.values import (
    is_code,
    is_literal,
    is_made_up_word,
    is_technical,
    is_variable,
    looks_like_key,
    looks_like_password,
)

# Labels in other languages, without the endings that they may take.
_PASSWORD_LABELS = (
    "passwort|kennwort|mot de passe|mdp|contraseña|contrasena|clave|senha|palavra-passe|wachtwoord"
    "|parola|lösenord|passord|adgangskode|kodeord|salasana|hasło|haslo|heslo|jelszó|lozinka|geslo"
    "|şifre|sifre|kata sandi|mật khẩu|парол|κωδικ|סיסמ|كلمة المرور|كلمة السر|رمز عبور|पासवर्ड"
    "|รหัสผ่าน|密码|密碼|口令|パスワード|暗証番号|비밀번호|비번|암호|패스워드"
)
_KEY_LABELS = (
    "schlüssel|clé|jeton|chave|chiave|llave|sleutel|nyckel|klucz|klíč|anahtar|secreto|segredo"
    "|ключ|токен|секрет|مفتاح|密钥|秘钥|金鑰|令牌|キー|トークン|シークレット|토큰|api 키|api키"
)
_LINKS = frozenset(
    ": ： = - – — -> → => is was are to be as 's ist lautet war auf est c'est es era é è e är er "
    "on jest je este adalah là это теперь είναι".split()
)
# After an English label, any other word makes it part of a name: "password hash", "token count".
_CONTINUATIONS = _LINKS | frozenset(
    "for of on in at from i we you they he she it that which has have had will should would now "
    "here still got changed set reset generated used use below für pour para per voor de do da "
    "del di du van des".split()
)
_NEXT_CLAUSE = (" and", " if ", " but", " - ", " — ", " for ", " now", ",", ".")
_AMBIGUOUS = ("pass", "pwd", "creds", "credentials")
_OTHER_THINGS = (
    r"(?i) commit | hash | sha | \bids?\b | version | branch | file | error | digest | checksum"
    r"| fingerprint | stored | \b(?: not | but | and | if | when | by | via | see ) \b"
)
_USER_AND_PASSWORD = r"""(?x)
    [^\n.]{0,40}? (?: : | [ ] (?: are | is | with | as ) ) [ ]
    `? [\w.@-]{1,60}+ `? (?: : | [ ]?/[ ]? )
    `? (?P<value> [^\s`"'/\\]{1,100} ) (?<![.,;)]) (?= [.,;)`]* (?: [\s"\\] | $ ) )
"""
_ENGLISH = r"""(?ix)
    (?<![\w./-]) (?P<label> pass (?: word | phrase | code | wd )? | pwd? | pin | cred (?:ential)? s
                          | log[ ]?in | secret | token | key | code (?<=[ ]code) )
    (?= [ ][^\s=:] | [ ]:\s | 's[ ] | :\s | [^\x00-\x7f] )
"""
_LABEL_LAST = r"""(?x)
    [ ] (?: as | is ) [ ] (?: the | my | your | our ) [ ] (?: \w{1,12}+ [ ] )??
    (?: (?P<password> pass (?: word | phrase ) ) | token | key )
    (?= [.,;!)"] | [ ] (?: for | and | to | on | when | I ) \b | \r?\n | $ )
"""
_VALUE_FIRST = r"""(?<! [^\s"] ) [`"']? (?P<value> [^\s`"']++ ) [`"']? $"""
_FOREIGN = r"(?<![A-Za-z0-9+/-]) | (?![A-Za-z]) | (?i: passwort | kennwort | schl | wacht )"
# A foreign label's grammatical ending, and the marks that close it.
_ENDING = r"""(?x)
    [a-z\u0131\u0430-\u044f]{0,4}+ (?<![A-Za-z](?=[A-Za-z0-9+/-]))
    (?: \*\* | ["'](?=:) )? (?: =(?!=) )?
"""
# A value in quotation marks, a run of ASCII, or a word of another script.
_TOKEN = r"""(?x)
      (?<!\w) (?: \*\* | ["'`“„‘«「] ) (?P<quoted> [^"'`“”‘’»」\n]{3,200}? )
      (?: \*\* | ["'`“”’»」] )
    | [:：，。,] | (?= [!-~]*+ [\xc0-\u024f] ) [^\s:：,]++
    | [!\#-\[\]-~]++ | ["\\] | [^\s!-~：，。]++
"""
_KEY_OWNERS = r"(?i) (?: api | access | secret | licen[sc]e | private | \w+ing | \w+ion | master"
_KEY_OWNERS += (
    r" | unseal | product | recovery | admin | auth | app | my | our | this | new | the ) [ ] $"
)
_CODE_OWNERS = (
    r"(?i) \b (?: recovery | backup | access | door | alarm | unlock | pin | gate ) [ ] $"
)
_MAX_WORDS = 10  # Between a label and its value. A judgement: a short clause.
_LAST_LATIN = "\u024f"
_MAX_CLAUSE = 400


def _candidates(text: str, start: int) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Yield each word of the clause at `start`, with the words before it."""
    words: list[str] = []
    position = start
    for token in compiled(_TOKEN).finditer(text, start, start + _MAX_CLAUSE):
        is_new_line = "\n" in text[position : token.start()]
        if is_new_line and not (words and words[-1].endswith((":", "："))):
            return
        if "[REDACTED" in token[0] or len(words) > _MAX_WORDS:
            return
        yield token, words
        if is_new_line or token[0].endswith((".", "。", "?", "!", ";")):
            return
        words.append(token[0].lower())
        position = token.end()


def _continues(word: str) -> bool:
    """Whether the word after an English label leaves it a label."""
    return word in _CONTINUATIONS or word[:1] in "(" or word.isdigit() or not word.isascii()


def _given_value(text: str, start: int, kind: str, label: str) -> Iterator[Span]:
    """Yield the value that the clause at `start` gives. `label` is empty unless it is English."""
    for token, words in _candidates(text, start):
        if label and words and not _continues(words[0].rstrip(":")):
            return
        last = words[-1] if words else ""
        is_linked = last in _LINKS or last.endswith(":") or not last.isascii()
        is_linked = is_linked or (last in ("now", "just", "still") and "is" in words)
        # Languages that decline their nouns often need no link.
        if label in _AMBIGUOUS and last in ("to", "as"):
            return
        if not is_linked and (label in _AMBIGUOUS or len(words) > (0 if label else 3)):
            continue
        value = token["quoted"] or token[0].rstrip(".,;:)?")
        rest = text[token.end() : token.end() + 5]
        ends_clause = value != token[0] or rest[:1] in "\r\n" or rest.startswith(_NEXT_CLAUSE)
        is_stated = last in _LINKS and last[-1].isalpha() and last not in ("as", "be", "on")
        # A Latin word is no part of a sentence in another script.
        is_foreign_word = not label and text[start - 1] > _LAST_LATIN and is_linked
        is_stated = (is_stated or is_foreign_word) and ends_clause
        if _is_value(value, kind, label, is_stated=is_stated, token=token[0]):
            if not compiled(_OTHER_THINGS).search(" ".join(words)):
                at = token.start("quoted") if token["quoted"] else token.start()
                yield at, at + len(value), kind
            return


def _is_value(value: str, kind: str, label: str, *, is_stated: bool, token: str) -> bool:
    if kind != "password":
        return looks_like_key(value)
    if value.replace("-", "").isdigit() and not is_technical(value):
        is_code_word = label in ("pin", "passcode")
        return (4 if is_code_word else 6) <= len(value) <= 20 and (is_code_word or label != "pass")
    if label == "pin":
        return False
    if label in _AMBIGUOUS:
        return looks_like_password(value) and not value.isupper() and "/" not in value
    if looks_like_password(value):
        return True
    if not is_stated:
        return False
    if token[0] in "\"'“‘„«「":
        return is_literal(value) and not (is_variable(value) or is_code(value))
    return is_made_up_word(value) and (label.startswith("pass") or len(value) >= 12)


def _english(match: re.Match[str]) -> Iterator[Span]:
    label = match["label"].lower().replace(" ", "")
    kind = {"secret": "secret", "token": "token", "key": "api key"}.get(label, "password")
    if label == "key" and not compiled(_KEY_OWNERS).search(before(match, 20)):
        return
    if match["label"] == "PASS":  # A test's verdict.
        return
    if label == "code":
        if not compiled(_CODE_OWNERS).search(before(match, 20)):
            return
        label = "passcode"
    if label == "pin" and match["label"] != "PIN" and before(match, 3).lower() != "my ":
        return
    if label in ("creds", "credentials", "login") and (
        pair := compiled(_USER_AND_PASSWORD).match(match.string, match.end())
    ):
        if looks_like_password(pair["value"]):
            yield *pair.span("value"), kind
        return
    if label == "pass" and compiled(r"(?i) \b(?: user\w* | login ) [ ] \S++ [ ] $").search(
        before(match, 60)
    ):
        label = "password"
    if label != "login":
        yield from _given_value(match.string, match.end(), kind, label)


def _value_first(match: re.Match[str]) -> Iterator[Span]:
    """The value in "use ... as the password"."""
    lead = before(match, 100)
    found = compiled(_VALUE_FIRST).search(lead)
    is_password = match["password"]
    if found and (looks_like_password if is_password else looks_like_key)(found["value"]):
        start = match.start() - len(lead)
        kind = "password" if is_password else "token"
        yield start + found.start("value"), start + found.end("value"), kind


def _foreign(cue: str, kind: str) -> Judge:
    def judge(match: re.Match[str]) -> Iterator[Span]:
        if found := compiled(_ENDING).match(match.string, match.start() + len(cue)):
            yield from _given_value(match.string, found.end(), kind, "")

    return judge


RULES: tuple[Rule, ...] = (
    ("pass|pw|pin|cred|login|log in|secret|token|key|code", _ENGLISH, _english),
    (" as the | as my | as your | is the | is my | is our ", _LABEL_LAST, _value_first),
    *((cue, _FOREIGN, _foreign(cue, "password")) for cue in _PASSWORD_LABELS.split("|")),
    *((cue, _FOREIGN, _foreign(cue, "api key")) for cue in _KEY_LABELS.split("|")),
)
