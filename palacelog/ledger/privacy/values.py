"""What a value looks like, wherever it stands: a placeholder, code, a word or a secret."""

from palacelog.ledger.privacy.rules import MAX_EXAMINED, compiled

VALUE = r"""
    (?P<quote> ["'`] )? (?P<value> (?(quote) (?: (?!(?P=quote)) [^\n] ){1,300}+ (?=(?P=quote))
                                           | [^\s"'`\\]{1,300}+ ) )
"""
"""The part of a pattern that takes a quoted string or a bare word."""

_PLACEHOLDER = r"""(?x)
      ^ \$ (?: [({] | [A-Z_][A-Z0-9_]*+ (?![a-z]) | [A-Za-z_:.]++ \d? $ | \d $ )    # $VAR
    | ^ (?: \{ .* \} | < .* > | \[ .* \] | %\w+% | @\w+@ | __\w+__ ) $
    | ^ (?: <[A-Za-z_%-]* | \{\{.* | \{[\w.]* | %[sr] | %\(.* | [:@][a-z_]+ | ![A-Za-z_]+ ) $
    | [$\#]\{ | \{\{ | \{[A-Za-z_.]*+\} | \[REDACTED | ^&(?:lt|\#x3C);
    | ^ (?: %[sr] [:@/ ]? )++ $ | ^ [a-z_-]+ [-_] (?: api[-_]?key | token ) $    # wrong-api-key
    | \.\.\. | … | \*\*\* | ••• | (?i: ^x+$ | x{5} ) | ^ [\W_0]* $
    | (?i: (?<![a-z0-9])
        (?: your[a-z]* | example | placeholder | change[-_]?(?:me|this) | replace[-_]?(?:me|with)
          | redacted | dummy | todo | here | xxx+ ) (?![a-z0-9]) )
"""
_NOT_A_VALUE = r"""(?ix)
      true | false | null | none | nil | undefined | yes | no | on | off | empty | blank | unset
    | required | optional | missing | hidden | invalid | incorrect | wrong | default | unknown
    | string\?? | [\w.]* [a-z\d] PrivateKey
    | str | bytes | text | int | integer | number | bool | boolean | object | any | value
    | pass | pwd | pw | passw(?:or)?d | passphrase | secret | token | key | api[-_]?key | n/a
    | env | auto | prompt | bearer | basic | same-origin | include | omit | inherit
    | [~^<>=v]* \d{1,3} (?: \.[\dx]{1,6} ){1,2} (?: - (?: alpha | beta | rc | \d\. ) [\d.]* )?
"""
_LOCATION = r"""(?x)
      [a-z][a-z0-9+]*:// | arn: | [A-Z]:\\ | (?:~|\.\.?)/
    | / (?: [a-z_.-]+ | Users ) (?: / | $ )
    | (?: \. [a-z]\d? [a-z_]++ )++ $                                    # a relative import
    | [\w./-]+ \. (?: pem | key | json | txt | crt | p12 | ya?ml | env ) $
"""
_TECHNICAL = r"""(?ix)
    (?: sha | md | base | utf | aes | rsa | argon | pbkdf | bytes | u?int | ed | x | [hr]s | oauth )
    -? \d+ [a-z-]* | \d+ [-+] [a-z\d-]*
    | (?: pkcs | rfc | pep | iso | cve | fips | tls | ssl | http | win | python | ipv | v | latin
        | (?: scram | hmac ) -sha | ucs | socks | ntlmv | wpa | fido | [ep]s | float | cp )
      [-\#v]? \d [\d.]*+ [a-z]? (?: -[\w.]++ )* | pkcs \d++ [a-z]++
    | \d+ (?: st | nd | rd | th | ms | min | [smhdkx] | [kmg]i?b | bits? | bytes? | chars? )
    | 0x [\da-f]{1,16} [ul]* | \d{4}-\d\d-\d\d .* | \#\d+
    | [\w.+-]+ @ [a-z][\w-]* (?: \.[a-z]{2,} )+ | \w+ @localhost
    | [\w./-]+ \. (?: py | [jt]sx? | go | rs | rb | [ch] | md | html | php | java | sh ) [:\d]*
"""
_PROSE_WORD = r"""(?x)
      [a-z]{1,5} | [a-z]+ (?: ed | ing | ly | [ai]ble | tion | ment | ory | [^s]s )
    | instead | before | unless | without | through | because | should | cannot | itself | either
    | switch | parameter | variable | present | absent | correct | secure | strong | forgotten
"""
# What a sentence says about a password, as opposed to what it gives as one.
_PREDICATE = r"""(?x)
      [a-z]{1,8} | (?: un | non | over | under | mis | some | any | every | else | no ) [a-z]+
    | [a-z]+ (?: ive | [ae]nt | al | ous | ful | less | ic | ary | ate | ure | ete | ity | [ae]nce
               | sion | ward | wise | text | proof | safe | where | ten | sen | ose | ise | ular )
    | (?: [a-z]+- )? [a-z]+ - [a-z]+ (?: ed | ing | ive | ble | ic | ly )
    | (?: .*- )? (?: to | of | the | in | on | by | as | a | be | per | and | or | not | non | up
                   | only | time | use | text | free | safe | case ) (?: -.* )?
    | lowercase | uppercase | temporary | ephemeral | therefore | afterwards | meanwhile
"""
_VARIABLE = r"""(?x)
    ^_ | ^[a-z]+\d?(?:_[a-z]+\d*)+$ | ^[A-Z]+\d*(?:_[A-Z0-9]+)+$
    | ^[A-Za-z_]*(?i:pass(?:w(?:or)?d)?|pwd|secret|token|key)\d?$
"""


def is_placeholder(value: str) -> bool:
    return bool(
        compiled(_NOT_A_VALUE).fullmatch(value)
        or compiled(_PLACEHOLDER).search(value[:MAX_EXAMINED])
    )


def looks_random(value: str) -> bool:
    """Whether it is long, and changes between digits and letters or cases as no name does."""
    if len(value) < 12 or not compiled(r"[\w+/=.~:|%-]++").fullmatch(value):
        return False
    digits = len(compiled(r"[A-Za-z]\d | \d[A-Za-z]").findall(value))
    cases = len(compiled(r"[a-z][A-Z](?![a-z]{2})").findall(value))
    return digits + cases >= 3


def is_code(value: str) -> bool:
    """Whether unquoted text is a call, a look-up, an attribute or a named variable."""
    value = value[:MAX_EXAMINED]
    if compiled(r"[*&$!(\[{-]* (?: [A-Za-z_][\w.:?!>-]*+ [(\[<{] ) | [(\[{]").match(value):
        return not compiled(r"\w++ [(\[] [^\w)\]]? \w*+ [)\]] \w++ [!@\#]*+").fullmatch(value)
    if compiled(r"[a-z]++ \}").match(value):  # The end of a record.
        return True
    path = compiled(r"[*&@$]? [A-Za-z_]\w*+ (?: (?: [?!]?\. | :: | -> ) (?!\d\d) \w++ )++ !?")
    return bool(path.fullmatch(value)) and not any(map(looks_random, value.split(".")))


def is_location(value: str) -> bool:
    return bool(compiled(_LOCATION).match(value[:MAX_EXAMINED]))


def is_technical(value: str) -> bool:
    """Whether it has digits or signs for a plain reason: a standard, a date, a file, an address."""
    return bool(compiled(_TECHNICAL).fullmatch(value[:MAX_EXAMINED]))


def is_variable(value: str) -> bool:
    return value.isidentifier() and bool(compiled(_VARIABLE).search(value[:MAX_EXAMINED]))


def is_prose_word(value: str) -> bool:
    return bool(compiled(_PROSE_WORD).fullmatch(value))


def is_literal(value: str) -> bool:
    """Whether it can be a secret at all, in a place that is made for one."""
    return len(value) >= 3 and not (is_placeholder(value) or is_location(value))


def looks_like_key(value: str) -> bool:
    """Whether it is a machine's random string, not a long name or path with a few digits."""
    if len(value) < 16 or not looks_random(value):
        return False
    in_words = sum(map(len, compiled(r"[A-Z]?[a-z]{4,}+ | [A-Z]{4,}+_").findall(value)))
    is_wordy = in_words > 0.6 * len(value)
    return not (is_wordy or is_code(value) or is_technical(value)) and is_literal(value)


def looks_like_password(value: str) -> bool:
    """Whether it mixes letters with digits or signs, as neither words nor names in code do."""
    if len(value) < 6 or not compiled(r"(?=.*[A-Za-z]) (?=.*(?: \d | \w[!@\#$%^&*] ))").match(
        value
    ):
        return False
    if compiled(r"[\s\\`] | ^[-:<%] | [=(\[{] .* [)\]}] | ^[A-Za-z_-]+=. | ^\w+\*+$ | ://").search(
        value
    ):
        return False
    if is_variable(value) and not compiled(r"\d\d$").search(value):
        return looks_like_key(value)
    return is_literal(value) and not (is_code(value) or is_technical(value))


def is_made_up_word(value: str) -> bool:
    """Whether it is words run together, which no sentence would say about a password."""
    if compiled(r"(?: [A-Z][a-z]{2,}+ ){3,}").fullmatch(value):
        return not is_variable(value) and not value.endswith(("Error", "Exception"))
    if not compiled(r"[a-z]++ | [a-z]++ (?: -[a-z]++ ){2,}").fullmatch(value):
        return False
    is_word = is_prose_word(value) or compiled(_PREDICATE).fullmatch(value)
    return not is_word and is_literal(value)
