"""What a value looks like, wherever it stands."""

from palacelog.ledger._privacy.matching import compiled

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


def is_placeholder(value: str) -> bool:
    return bool(
        compiled(_NOT_A_VALUE).fullmatch(value) or compiled(_PLACEHOLDER).search(value[:200])
    )


def looks_random(value: str) -> bool:
    """Whether it is long, and changes between digits and letters or cases as no name does."""
    if len(value) < 12 or not compiled(r"[\w+/=.~:|%-]++").fullmatch(value):
        return False
    digits = len(compiled(r"[A-Za-z]\d | \d[A-Za-z]").findall(value))
    cases = len(compiled(r"[a-z][A-Z](?![a-z]{2})").findall(value))
    return digits + cases >= 3
