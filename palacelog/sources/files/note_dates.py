"""When a Markdown note was written, by its front matter or its name."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import PurePath
from typing import NamedTuple

from palacelog.errors import UsageError
from palacelog.text.dates import DAY, is_ambiguous, parse_instant

_SUFFIXES = (".md", ".markdown", ".mdx", ".qmd", ".rmd")
# YAML's, or Hugo's TOML. Only single lines are read, so a slip elsewhere in it costs no date.
_FRONT_MATTER = re.compile(r"(?s)\s*+(---|\+\+\+)[ \t]*\n(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"(?m)^(\w[\w -]{0,20}+)[:=][ \t]*+(\S.{0,100})$")
_KEYS = ("date", "created", "datecreated", "createdat", "creationdate", "published", "pubdate")
# An Obsidian link to a daily note is a date too.
_DECORATION = re.compile(r"\s#.*|[\"'\[\]]")
_IN_NAME = re.compile(
    r"(?<![^\W_])(?<!\d\.)(?:"
    r"(?P<year>(?:19|20)\d\d)(?P<gap>[-_. ]?)(?P<month>[01]\d)(?P=gap)(?P<day>[0-3]\d)"
    r"(?:T?(?P<hour>[0-2]\d)(?P<minute>[0-5]\d)(?:[0-5]\d)?)?(?![^\W_T])"
    rf"|(?P<written>{DAY})(?![^\W_]))"
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


class NoteDate(NamedTuple):
    time: datetime | None = None
    doubt: str | None = None
    """Why a date that the note gives was not taken."""


def date_of_note(path: PurePath, text: str) -> NoteDate:
    """A day to come is what a note is about, and not when it was written."""
    if path.suffix.lower() not in _SUFFIXES:
        return NoteDate()
    doubt = None
    for value, is_stated in _candidates(path.stem, text):
        try:
            time = parse_instant(value)
        except UsageError as error:
            if is_stated or is_ambiguous(value):
                doubt = doubt or str(error)
        else:
            if 0 < time.timestamp() <= datetime.now(UTC).timestamp():
                return NoteDate(time)
    return NoteDate(doubt=doubt)


def _candidates(name: str, text: str) -> Iterator[tuple[str, bool]]:
    """Yield what may be dates, best first, each with whether the note calls it one."""
    if front := _FRONT_MATTER.match(text):
        fields = {re.sub(r"[ _-]", "", key.lower()): v for key, v in _FIELD.findall(front[2])}
        # Without a digit it is a template's placeholder, or a switch such as `published: true`.
        values = (_DECORATION.sub("", fields.get(key, "")).strip() for key in _KEYS)
        yield from ((value, True) for value in values if re.search(r"\d", value))
    for found in _IN_NAME.finditer(name):
        if found["year"]:
            clock = f" {found['hour']}:{found['minute']}" if found["hour"] else ""
            yield f"{found['year']}-{found['month']}-{found['day']}{clock}", False
        elif _YEAR.search(found["written"]):
            yield found["written"], False
