"""The privacy filter: what must never reach the ledger is taken out of a text here."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from palacelog.ledger.privacy.rules import Span, compiled
from palacelog.ledger.privacy.secrets import find_secrets

# Taking one thing out can join its neighbours into another, so the filter repeats until nothing
# is found. Only a text built for the purpose needs more rounds; the limit keeps the time linear.
_ROUNDS = 8

_TAG = r"""(?ix)
    < [ \t]*+ (?P<closing> \\?/ [ \t]*+ )? private
    (?P<attributes> \s [^<>]*+ )? (?<!/) >
"""
_FENCE = r"(?m)^[ \t>]*+(?:(?:[-*+]|\d+\.)[ ]++)?(?P<fence>`{3,}+|~{3,}+)(?P<info>[^`\n]*+)$"

# The contexts in which a tag can stand.
_PLAIN = "plain"
_LOOKALIKE = "lookalike"  # Key<Private> or <private key>: a tag only if something closes it
_INLINE = "inline"  # in a code span, beside other text
_FENCED = "fenced"
_QUOTED = (_INLINE, _FENCED)


class PrivacyFilter:
    """Removes private spans and secret values.

    `allow` holds values, or globs with `*`, that are never taken for secrets.
    """

    def __init__(self, allow: Iterable[str] = ()) -> None:
        self._globs = [entry.split("*") for entry in allow]

    def clean(self, text: str, removed: Counter[str], *, document: bool = False) -> str:
        """Return what may be stored of `text`, and count the rest by kind in `removed`.

        In a `document`, which is a project file, an unclosed tag is literal, a fenced block is an
        example, and what is removed leaves its line breaks behind.
        """
        if not text.isascii():
            text = _encodable(text)
        for _ in range(_ROUNDS):
            spans = private_spans(text, document) or find_secrets(text, self._allows)
            if not spans:
                return text
            text = _cut(text, spans, removed, document)
        if private_spans(text, document):
            first = next(compiled(_TAG).finditer(text)).start()
            text = _cut(text, [(first, len(text), "private")], removed, document)
        return _cut(text, find_secrets(text, self._allows), removed, document)

    def _allows(self, value: str) -> bool:
        return any(_matches(value, parts) for parts in self._globs)


def _matches(value: str, parts: list[str]) -> bool:
    """Match a glob split at its stars. `fnmatch` would also read a password's `?` and `[`."""
    if len(parts) == 1:
        return value == parts[0]
    if not value.startswith(parts[0]):
        return False
    position = len(parts[0])
    for part in parts[1:-1]:
        position = value.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return value.endswith(parts[-1], position)


def _encodable(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        # Going through UTF-16 joins the halves of a pair and replaces only the lone ones.
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text


def _cut(text: str, spans: list[Span], removed: Counter[str], document: bool) -> str:
    """Take the spans out. Of those that overlap, the earliest names the whole."""
    pieces = []
    position = 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if start >= position:
            removed[kind] += 1
            pieces.append(text[position:start])
            if kind != "private":
                pieces.append(f"[REDACTED:{kind}]")
        if document:
            pieces += compiled(r"[\r\n]+").findall(text, max(start, position), end)
        position = max(position, end)
    pieces.append(text[position:])
    return "".join(pieces)


class _Opening:
    """A tag that waits to be closed."""

    __slots__ = ("context", "fallback", "start")

    def __init__(self, start: int, context: str) -> None:
        self.start = start
        self.context = context
        # The end of a closing tag that may have been meant for this one, used if no other comes.
        self.fallback = 0


def private_spans(text: str, document: bool) -> list[Span]:
    """Pair opening and closing tags with a stack, and return the spans to remove.

    A closing tag outside code ends the latest opening. One inside code pairs only with an opening
    that is in code too, and that pair is an example, except in a message's fenced block. A plain
    opening that is left over hides the rest of a message, and nothing of a document, unless some
    closing tag may have been meant for it.
    """
    if "<" not in text or "vate" not in text.lower():
        return []
    spans: list[Span] = []
    waiting: list[_Opening] = []
    fenced = _cursor(_fenced_blocks(text))
    trust_fences = True
    for tag, context in _tags(text):
        if trust_fences and fenced(tag.start()):
            context = _FENCED
        if not tag["closing"]:
            waiting.append(_Opening(tag.start(), context))
        elif not waiting:
            continue
        elif context not in _QUOTED:
            opening = waiting.pop()
            spans.append((opening.start, tag.end(), "private"))
            if waiting and opening.context != _PLAIN:
                waiting[-1].fallback = tag.end()
        elif waiting[-1].context in _QUOTED:
            opening = waiting.pop()
            # In a message, a fence is how people paste the very thing that they want to hide.
            if not document and opening.context == context == _FENCED:
                spans.append((opening.start, tag.end(), "private"))
        elif document:
            waiting[-1].fallback = tag.end()
            # A fence left open inside the span would turn every later block inside out.
            trust_fences = trust_fences and context != _FENCED
    return spans + list(_unclosed_spans(waiting, 0 if document else len(text)))


def crossing_spans(texts: Sequence[str]) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """The spans that open in one message and close in a later one, in order and not nested.

    Each end is a message's index and a position in it. Tags pair within their message first, and
    those in code do not cross. A lookalike is taken only when no plain opening is waiting.
    """
    spans: list[tuple[tuple[int, int], tuple[int, int]]] = []
    plain: list[tuple[int, int]] = []
    lookalikes: list[tuple[int, int]] = []
    for index, text in enumerate(texts):
        if "<" not in text or "vate" not in text.lower():
            continue
        own: list[_Opening] = []
        fenced = _cursor(_fenced_blocks(text))
        for tag, context in _tags(text):
            if context == _INLINE or fenced(tag.start()):
                continue
            if not tag["closing"]:
                own.append(_Opening(tag.start(), context))
            elif own and not (plain and own[-1].context == _LOOKALIKE):
                own.pop()
            elif waiting := plain or lookalikes:
                start = waiting.pop()
                own.clear()
                while lookalikes and lookalikes[-1] > start:
                    lookalikes.pop()
                while spans and spans[-1][0] > start:
                    spans.pop()
                spans.append((start, (index, tag.end())))
        for opening in own:
            (plain if opening.context == _PLAIN else lookalikes).append((index, opening.start))
    return spans


def _unclosed_spans(waiting: list[_Opening], default_end: int) -> Iterator[Span]:
    end = 0
    for opening in reversed(waiting):
        end = max(end, opening.fallback)
        if opening.context == _PLAIN:
            if end or default_end:
                yield opening.start, end or default_end, "private"
            end = 0


def _tags(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each tag that is more than a mention, and its context in its line."""
    line_end = -1
    code = _cursor(())
    for tag in compiled(_TAG).finditer(text):
        start, end = tag.span()
        if start > line_end:
            line_end = text.find("\n", start)
            if line_end < 0:
                line_end = len(text)
            code_spans = _code_spans(text, text.rfind("\n", 0, start) + 1, line_end)
            code = _cursor(code_spans)
        if span := code(start):
            if span[1] - span[0] > end - start + 2 or text[slice(*span)].strip() != tag[0]:
                yield tag, _INLINE
        elif not code_spans and text[start - 1 : start] == "`" == text[end : end + 1]:
            yield tag, _INLINE
        else:
            yield tag, _LOOKALIKE if _is_lookalike(tag) else _PLAIN


def _is_lookalike(tag: re.Match[str]) -> bool:
    words = (tag["attributes"] or "").strip()
    if words:
        return "=" not in words
    before = tag.string[max(0, tag.start() - 2) : tag.start()]
    follows_name = before[-1:].isascii() and before[-1:].isalnum() and before[0] != "\\"
    return "Private" in tag[0] and (follows_name or before == "::")


def _code_spans(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Return the insides of one line's code spans.

    This is stricter than Markdown, in which two stray backticks would quote, and so expose, a
    private span between them. A line with a backtick that does not pair up neatly has no spans.
    """
    spans = []
    opening = None
    for run in compiled("`+").finditer(text, start, end):
        if opening is None:
            opening = run
        elif run[0] == opening[0]:
            inside = opening.end(), run.start()
            if len(run[0]) == 1:
                before = text[opening.start() - 1 : opening.start()]
                after = text[run.end() : run.end() + 1]
                padded = text[inside[0]].isspace() and text[inside[1] - 1].isspace()
                in_words = before.isalnum() and after.isalnum() and (before + after).isascii()
                if padded or in_words:
                    return []
            spans.append(inside)
            opening = None
    return [] if opening else spans


def _fenced_blocks(text: str) -> Iterator[tuple[int, int]]:
    """Yield the insides of fenced blocks. A fence that is never closed quotes nothing."""
    opening = None
    for line in compiled(_FENCE).finditer(text):
        if opening is None:
            opening = line
        elif line["fence"].startswith(opening["fence"]) and not line["info"].strip():
            yield opening.end(), line.start()
            opening = None


def _cursor(ranges: Iterable[tuple[int, int]]) -> Callable[[int], tuple[int, int] | None]:
    """Return a look-up of the range around a position, for positions that only ever rise."""
    ahead = iter(ranges)
    current: tuple[int, int] | None = (0, 0)

    def around(position: int) -> tuple[int, int] | None:
        nonlocal current
        while current and current[1] <= position:
            current = next(ahead, None)
        return current if current and current[0] <= position else None

    return around
