"""The few strong matches that a prompt may be given, when `prompt_matches` is set."""

from palacelog._text.framing import framed, without_framed
from palacelog._text.titles import clipped
from palacelog.hooks._capturing import Capture

_STRONG = 0.45
_FEWEST_WORDS = 3
_LONGEST_QUERY = 1000
_LONGEST_MATCH = 400


def matches(capture: Capture) -> str:
    prompt, most = (
        without_framed(capture.signal.text)[:_LONGEST_QUERY],
        capture.settings.prompt_matches,
    )
    if len(prompt.split()) < _FEWEST_WORDS:
        return ""
    with capture.palace() as palace:
        hits = palace.search(prompt, limit=most + 10)
    lines = [
        f"- {hit.time[:10]} {hit.wing}: {clipped(hit.text, _LONGEST_MATCH)} [{hit.short_id}]"
        for hit in hits
        if hit.session != capture.signal.session and (hit.similarity or 0) >= _STRONG
    ]
    return framed("\n".join(lines[:most])) if lines else ""
