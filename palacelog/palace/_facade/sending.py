"""What leaves the machine if the user sets it up: sessions to a model, observations to chats."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from palacelog._errors import UsageError
from palacelog._results.sessions import FeedStatus, SummaryReport
from palacelog.palace._facade.core import Core
from palacelog.palace._requests import Filters, Wings, checked_count

if TYPE_CHECKING:
    from palacelog.palace._feeds.posting import Feeding


class SendingMethods(Core):
    def summarize(
        self,
        sessions: str | Sequence[str] = (),
        *,
        wing: Wings = None,
        limit: int | None = None,
        again: bool = False,
        dry_run: bool = False,
    ) -> SummaryReport:
        """Have `summary_model` summarise these sessions, or all that are quiet and need it.

        With `again`, a session's summary is replaced even if it is current, or was removed.
        """
        from palacelog.palace._summaries.summarizing import (  # Loads an HTTP client.
            Summarizing,
            Wanted,
        )

        ids = [sessions] if isinstance(sessions, str) else list(sessions)
        if again and not ids:
            raise UsageError("name the sessions to summarise again")
        if limit is not None:
            checked_count(limit, "limit")
        wings = Filters.checked(wing).wing
        self._require()
        if wings:
            self._engine.reading.counts("wing", Filters(wing=wings))  # Refuses an unknown one.
        wanted = Wanted(ids, wings, limit, again)
        report = Summarizing(self._engine.parts).summarize(wanted, dry_run=dry_run)
        if report.written:
            self.worker._wake()
        return report

    def feeds(self) -> list[FeedStatus]:
        """How each feed stands. One that is new begins with this call."""
        from palacelog.palace._feeds.posting import status

        if self._exists:
            return self._feeding.statuses()
        return [status(feed, None) for feed in self._setup.settings.feeds]

    def post_feeds(self, *names: str) -> list[FeedStatus]:
        """Post what is due to these feeds, or to all, at the pace that each service allows."""
        self._require()
        return self._feeding.statuses(names, post=True)

    def test_feed(self, name: str) -> None:
        """Post one line that holds no memory."""
        self._feeding.test(name)

    @property
    def _feeding(self) -> "Feeding":
        from palacelog.palace._feeds.posting import Feeding  # Loads an HTTP client.

        return Feeding(self._engine.parts)
