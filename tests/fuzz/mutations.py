"""Seeded damage. PALACELOG_TEST_FUZZ=100 makes every test here try a hundred times as much."""

import os
import random

_FACTOR = int(os.environ.get("PALACELOG_TEST_FUZZ", "1"))
_SPLINTERS = (
    *(b"\0", b"\xff", b"\xef\xbb\xbf", b"\r", b"\n", b" ", b'"', b"\\", b",", b":", b"-"),
    *(b"{", b"}", b"[", b"]", b"null", b"NaN", b"1e999", b"9" * 20, b"\\ud800", b"\\u0000"),
    *("²".encode(), "٣".encode(), "İ".encode(), "\u2028".encode()),
)
_ODD_VALUES = (
    *(None, True, 0, -1, 2**63, 10**400, 1.5, float("inf"), "", " ", "²", "\0", "zz", "9" * 400),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", [], [[]], [None], {}, {"": {}}),
)


def chances(count):
    return map(random.Random, range(count * _FACTOR))


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice((0, 1, 1, 4, 40))
        other = chance.randrange(len(data) + 1)
        data[start:end] = chance.choice(
            (b"", chance.randbytes(end - start), chance.choice(_SPLINTERS), data[other:][:30])
        )
    return bytes(data)


def with_odd_value(value, chance):
    """The same JSON, with one value somewhere in it replaced."""
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.1:
        return chance.choice(_ODD_VALUES)
    changed = value.copy()
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed[key] = with_odd_value(value[key], chance)
    return changed


def jumble(pieces, chance, most=12):
    return "".join(chance.choices(pieces, k=chance.randint(1, most)))
