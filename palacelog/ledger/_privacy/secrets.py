"""Finds literal secret values, by their own shape or by the name that they are given.

No pattern scans a text. Each is tried only where a substring search has found one of its cues,
and is compiled when that first happens, so an ordinary string costs a few searches.
"""

from collections.abc import Callable

from palacelog.ledger._privacy import contexts
from palacelog.ledger._privacy.matching import Judge, Span, judged
from palacelog.ledger._privacy.names import ASSIGNMENT, named_value
from palacelog.ledger._privacy.vendors import vendor_keys

_password = contexts.unless_placeholder("password")

# Each cue, in lower case, with the patterns to try where it starts.
_CUES: dict[str, tuple[tuple[str, Judge], ...]] = {
    "-----begin": ((contexts.PEM, contexts.private_key),),
    "://": (
        (contexts.URL_PASSWORD, _password),
        (contexts.WEBHOOK, contexts.unless_placeholder("webhook")),
    ),
    "auth": ((contexts.AUTHORIZATION, contexts.credential), (ASSIGNMENT, named_value)),
    "bearer ": ((contexts.BEARER, contexts.credential),),
    "curl ": ((contexts.CURL_USER, _password),),
    "mysql": ((contexts.SHORT_FLAG, _password),),
    "sshpass": ((contexts.SHORT_FLAG, _password),),
    "identified ": ((contexts.SQL_PASSWORD, _password),),
    "pass": (
        (ASSIGNMENT, named_value),
        (contexts.SQL_PASSWORD, _password),
        (contexts.XML_PASSWORD, _password),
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
            spans += judged(text, folded, cue, pattern, judge)
    return [span for span in spans if not allowed(text[span[0] : span[1]])] if spans else spans
