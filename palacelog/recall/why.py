"""The answer to `why`: changes, each with its request and its reasoning, within a budget."""

import re
from collections.abc import Sequence

from palacelog.recall.reasons import Change, Explainer, Explanation
from palacelog.results import Cited, Drawer, Reason, Why
from palacelog.text.excerpts import CUT, Words, start_of_the_point, stems_in, within
from palacelog.text.labels import count_tokens, counted
from palacelog.text.transcripts import marks, subject

# Judgements. A change takes about this many tokens to explain, and a quote of fewer says nothing.
_TOKENS_PER_CHANGE = 400
_MIN_QUOTE = 16
_MAX_QUOTES = 3
_SHARE_OF_LIST = 0.25  # Of the budget, for the changes that only get a line.
_SHARE_OF_MESSAGE, _SHARE_OF_REQUEST = 0.3, 0.45  # Each of what is left for a change.
_SHARE_OF_PLAN = 0.75  # An approved plan opens with its reasons.
_CLOSING_TOKENS = 16

_EVIDENCE = {
    "hash": "git printed its hash there",
    "message": "its message was written there",
    "squash": "it squashes commits made there",
    "files": "inferred from the files edited there, and when",
}
_TRAILERS = re.compile(r"(?:\n+(?:[A-Za-z]+(?:-[A-Za-z]+)+: .*|\W*Generated with .*))+\s*\Z")
_LABELS = {"approved": "Approved plan", "answer": "The user's answer", "pasted": "Pasted"}


def compose_why(
    target: str, changes: Sequence[Change], explainer: Explainer, budget: int, notices: list[str]
) -> Why:
    """`changes` has the newest first. Those are explained, and so is the one that began it all.

    Changes that a session accounts for come before those of which only git knows.
    """
    count = max(budget // _TOKENS_PER_CHANGE, 1)
    places = list(range(len(changes)))
    by_interest = [*places[:1], *places[1:][-1:], *places[1:-1]]
    chosen = sorted(sorted(by_interest, key=lambda at: not changes[at].ties)[:count])
    lines = [_line(change) for at, change in enumerate(changes) if at not in chosen]
    kept = min(sum(count_tokens(line) + 1 for line in lines), int(budget * _SHARE_OF_LIST))
    page = _Page(budget - (kept + _CLOSING_TOKENS if lines else 0))
    reasons = []
    for done, at in enumerate(chosen):
        share = page.left // (len(chosen) - done)
        reasons.append(page.explain(changes[at], explainer.explain(changes[at]), share))
    page.left = budget - page.used - _CLOSING_TOKENS
    listed = page.add_list("Also:", lines)
    if omitted := len(lines) - listed:
        page.left += _CLOSING_TOKENS
        page.add(f"And {counted(omitted, 'more change')}, beyond the budget.")
    tied = [tie.session for change in changes for tie in change.ties[:1]]
    helped = [reason.session for reason in reasons if reason.session]
    text = "\n".join(page.lines).strip()
    return Why(
        target=target,
        commits=[change.commit for change in changes if change.commit],
        sessions=list(dict.fromkeys([*tied, *helped])),
        drawers=list(page.cited.values()),
        reasons=reasons,
        text=text,
        tokens=count_tokens(text),
        omitted=omitted,
        notices=notices,
    )


class _Page:
    def __init__(self, budget: int) -> None:
        self.lines: list[str] = []
        self.left, self.used = budget, 0
        self.cited: dict[str, Drawer] = {}
        self._quoted: dict[tuple[str, str], Cited] = {}

    def add(self, line: str) -> bool:
        if (cost := count_tokens(line) + 1) > self.left:
            return False
        self.lines.append(line)
        self.left, self.used = self.left - cost, self.used + cost
        return True

    def add_list(self, heading: str, lines: Sequence[str]) -> int:
        """Add as many as fit, and return how many did."""
        for count, line in enumerate(lines):
            if not self.add(line if count else f"\n{heading}\n{line}"):
                return count
        return len(lines)

    def explain(self, change: Change, found: Explanation | None, share: int) -> Reason:
        end = self.used + share
        self.add("\n" + within(_heading(change, found), share - 2))
        if change.commit:
            self.add(_tie_line(change, found))
            body = _TRAILERS.sub("", "\n" + change.message.strip().partition("\n")[2]).strip()
            tokens = int((end - self.used) * (_SHARE_OF_MESSAGE if found else 1))
            if body and tokens >= _MIN_QUOTE:
                self._add_quote("Message:", body, tokens)
        earlier = request = None
        reasoning: list[Cited | None] = []
        if found and found.earlier:
            earlier = self._quote(
                "Earlier request", _gist_of(found.earlier), (end - self.used) // 4
            )
        if found and found.request:
            asked = _gist_of(found.request)
            weight = _SHARE_OF_PLAN if asked.message.origin == "approved" else _SHARE_OF_REQUEST
            room = end - self.used
            request = self._quote("Request", asked, int(room * weight) if found.reasoning else room)
        for words in found.go_ahead[:1] if found else ():
            self._quote("Go-ahead", words, min(end - self.used, 3 * _MIN_QUOTE))
        stems = stems_in(change.message)
        for words in found.reasoning[:_MAX_QUOTES] if found else ():
            room = end - self.used
            if reasoning and min(count_tokens(words.text), _TOKENS_PER_CHANGE // 3) > room:
                break
            label = _LABELS.get(words.message.origin or "", "Reasoning")
            start = start_of_the_point(words.text, stems, room - _MIN_QUOTE)
            reasoning.append(self._quote(label, words, room, start))
        if found and found.work and not change.commit:
            self.cited[found.work.id] = found.work
        return Reason(
            commit=change.commit.commit if change.commit else None,
            session=found.session if found else None,
            tie=change.ties[0].evidence if change.ties and change.commit else None,
            request=request,
            earlier=earlier,
            reasoning=[quote for quote in reasoning if quote],
        )

    def _quote(self, label: str, words: Words, tokens: int, start: int = 0) -> Cited | None:
        """Words that an earlier change has quoted are only pointed at."""
        drawer, origin = words.drawer, words.message.origin
        kind = f"({origin})" if origin and label == "Request" else ""
        head = " ".join(filter(None, [label, kind, f"[{drawer.short_id}]", *marks(drawer)])) + ":"
        if earlier := self._quoted.get((drawer.id, words.text)):
            return earlier if self.add(f"{head} as above") else None
        head += CUT if start else ""
        if tokens < _MIN_QUOTE or not (text := self._add_quote(head, words.text[start:], tokens)):
            return None
        self.cited[drawer.id] = drawer
        quote = Cited(
            text=text,
            id=drawer.id,
            kind=origin or words.message.role,
            wing=drawer.wing,
            date=words.message.time[:10],
        )
        self._quoted[drawer.id, words.text] = quote
        return quote

    def _add_quote(self, head: str, text: str, tokens: int) -> str:
        """Indented, so that its lines cannot pass for the answer's own."""
        limit = room = min(tokens, self.left) - 1
        while quoted := within(text, room - count_tokens(head)):
            line = f"{head} " + re.sub(r"\n(?=.)", "\n  ", quoted)
            if (excess := count_tokens(line) - limit) <= 0:
                self.add(line)
                return quoted.removesuffix(CUT)
            room -= excess
        return ""


def _gist_of(prompt: Sequence[Words]) -> Words:
    """Of a prompt that is in part pasted, the longest part that was typed. Else its start."""
    typed = [words for words in prompt if not words.message.origin]
    if typed and len(typed) < len(prompt):
        return max(typed, key=lambda words: len(words.text))
    return prompt[0]


def _heading(change: Change, found: Explanation | None) -> str:
    if commit := change.commit:
        state = commit.label if commit.live else "not mined"
        facts = [
            commit.time[:10],
            commit.wing,
            f"[{commit.short_id}]" if commit.live else "",
            state,
        ]
        about = ", ".join(filter(None, facts))
        return f"Commit {(commit.commit or '')[:8]} ({about}): {subject(commit)}"
    return _line(change)


def _tie_line(change: Change, found: Explanation | None) -> str:
    if not change.ties or not change.turn:
        return "No session is tied to it."
    tie = change.ties[0]
    evidence = _EVIDENCE.get(tie.evidence, tie.evidence)
    line = f"Session {change.turn.short_session} [{change.turn.short_id}]: {evidence}."
    if found and found.work and found.session != tie.session:
        line += f" The work was done in session {found.work.short_session}."
    return line


def _line(change: Change) -> str:
    turn = change.turn
    session = f", session {turn.short_session}" if turn else ""
    if commit := change.commit:
        tie = f" by {change.ties[0].evidence}" if turn else ""
        return f"{(commit.commit or '')[:8]} ({commit.time[:10]}{session}{tie}): {subject(commit)}"
    if turn is None:
        return ""
    return f"Turn [{turn.short_id}] ({turn.time[:10]}, {turn.wing}{session}): {subject(turn)}"
