"""Keeping each wing's hints ready for the tool hooks."""

import time
from collections.abc import Collection
from contextlib import suppress

import msgspec
from sqlalchemy import Connection

from palacelog.hint_cache import HintCache
from palacelog.layout import write_atomically
from palacelog.ledger.withdrawals import has_only_grown
from palacelog.projections.drawers.history import changed_wings
from palacelog.projections.runner import checkpoint
from palacelog.recall.hints import hints_of
from palacelog.services.gate_out import visible_scope, wings_of
from palacelog.services.runtime import Runtime

# Judgements. A hook reads the events since its file was made before it gives a hint, so even a file
# that has nothing new is made again after this many. And a session this old is seldom resumed.
_MAX_EVENTS_BEHIND = 200
_SESSION_SECONDS = 30 * 86_400


def prepare_hints(runtime: Runtime, wings: Collection[str]) -> None:
    """Bring the hints of these wings up to the views, and delete those of any other."""
    layout, settings = runtime.config.layout, runtime.config.settings

    def read(views: Connection) -> dict[str, HintCache | None]:
        number, hash, *_ = checkpoint(views)
        found: dict[str, HintCache | None] = {}
        for wing in set(map(wings_of(views).current, wings if settings.hints == "on" else ())):
            held, found[wing] = HintCache.read(layout, settings, wing), None
            if (
                not held.hash
                or number - held.number > _MAX_EVENTS_BEHIND
                or wing in changed_wings(views, held.number)
                or not has_only_grown(runtime.ledger, held.number, held.hash, wing)
            ):
                scope = visible_scope(views, settings, wing)._replace(wings=(wing,))
                hints = hints_of(views, scope).items()
                encoded = {key: msgspec.Raw(msgspec.json.encode(own)) for key, own in hints}
                found[wing] = HintCache(held.basis, number, hash, encoded)
        return found

    purge = runtime.ledger.last_purge()
    files = {HintCache.path(layout, w): new for w, new in runtime.views.read(read).items()}
    for path, new in files.items():
        if new:
            write_atomically(path, msgspec.json.encode(new))
    # A purge that came meanwhile may have swept the folder before these were written.
    kept = files if purge == runtime.ledger.last_purge() else {}
    for path in set(layout.derived.glob("hints-*.json")).difference(kept):
        path.unlink(missing_ok=True)
    for path in layout.derived.glob("hinted-*.jsonl"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _SESSION_SECONDS:
                path.unlink()
