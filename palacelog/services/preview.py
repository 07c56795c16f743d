"""Previews. A preview runs the code that applying runs, on a copy that is thrown away."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog.errors import PalaceError
from palacelog.layout import Layout, private_file, private_folder
from palacelog.ledger.database import explained
from palacelog.ledger.drafts.base import Draft, Guard
from palacelog.ledger.events import Payload
from palacelog.ledger.store import Ledger, Operation, open_ledger
from palacelog.projections.runner import checkpoint
from palacelog.projections.scope import Scope
from palacelog.recall.diff import Moment, changes, hidden_changes, moment
from palacelog.results import Changes, Plan
from palacelog.services.config import Config
from palacelog.services.gate_out import Gate
from palacelog.services.requests import local_now
from palacelog.services.runtime import Runtime
from palacelog.text.names import make_id

SCRATCH_SUFFIX = ".preview"

_T = TypeVar("_T")
# A judgement: few commits, none of which keeps other writers waiting long.
_DRAFTS_PER_TRANSACTION = 64


def preview_or_apply(
    runtime: Runtime,
    gate: Gate,
    action: str,
    drafts: Sequence[Draft],
    notices: list[str],
    *,
    apply: bool,
    plan: str | None = None,
    made_at: int | None = None,
) -> Plan:
    """Append the drafts, to a scratch copy unless `apply` is set, and report what changed.

    `made_at` is the ledger's head from before the drafts were made, if they depend on it.
    """
    head = runtime.ledger.head() if made_at is None else made_at
    proposed, hash = _proposal(runtime.ledger, drafts)
    check_plan(hash, plan)
    operation, found = Operation.begin(action), Changes()
    if proposed and apply:
        if plan is None and made_at is None:
            found = _append_all(runtime, gate, operation, drafts)
        else:  # One transaction, so that all of what was checked is applied, or none.
            guard = Guard(check=partial(_require_current, runtime.ledger, head, drafts, proposed))
            append = partial(runtime.ledger.append, operation, [guard, *drafts])
            found = changes_during(runtime, gate, append)[1]
    elif proposed:
        runtime.views.catch_up()
        with scratch_copy(runtime.config, runtime) as ledger:
            found = _append_all(
                Runtime(runtime.config._replace(layout=ledger.layout), ledger),
                gate,
                operation,
                drafts,
            )
    return Plan(
        plan=hash,
        applied=apply,
        operation=operation.id if apply and proposed else None,
        events=len(proposed),
        changes=found,
        notices=notices,
    )


def _proposal(ledger: Ledger, drafts: Sequence[Draft]) -> tuple[list[Payload], str]:
    proposed = [payload for draft in drafts for payload in ledger.would_append(draft)]
    hash = make_id(*(payload.key + payload.fingerprint().hex() for payload in proposed))[:12]
    return proposed, hash


def _require_current(
    ledger: Ledger, head: int, drafts: Sequence[Draft], proposed: list[Payload]
) -> None:
    """Raise if events after `head` have set a key that the drafts set, or changed their effect."""
    if ledger.head() == head:
        return
    keys = {payload.key for payload in proposed}
    if (
        ledger.last_purge() > head
        or any(payload and payload.key in keys for _, _, payload in ledger.scan(head))
        or _proposal(ledger, drafts)[0] != proposed
    ):
        raise PalaceError("the palace changed meanwhile, and nothing was applied; preview it again")


def check_plan(hash: str, expected: str | None) -> None:
    if expected is not None and expected.strip().lower() != hash:
        raise PalaceError(f"the plan is {hash} now, and not {expected}; preview it again")


@contextmanager
def scratch_copy(config: Config, with_views_of: Runtime | None = None) -> Iterator[Ledger]:
    """A temporary copy of the ledger, and of a runtime's views if one is given."""
    real = config.layout
    # Inside the palace, so that a copy which a crash leaves behind is as private as the original.
    inside = private_folder(real.derived) if real.ledger.exists() else None
    with TemporaryDirectory(SCRATCH_SUFFIX, dir=inside) as folder:
        scratch = Layout(Path(folder))
        if with_views_of:  # First, so that they are not ahead of the ledger's copy.
            with_views_of.views.copy_into(scratch.derived)
        if inside:
            with (
                closing(open_ledger(real)) as source,
                closing(sqlite3.connect(private_file(scratch.ledger))) as copy,
                explained(real.ledger),
            ):
                source.backup(copy)
        with closing(Ledger(scratch, config.settings.privacy_allowlist)) as ledger:
            yield ledger


def changes_during(runtime: Runtime, gate: Gate, work: Callable[[], _T]) -> tuple[_T, Changes]:
    """What some work changes. What is hidden before it or after it is only counted."""
    now = local_now()

    def start(views: Connection) -> tuple[Scope, Moment]:
        scope = gate(views)
        return scope, moment(views, scope.also_hiding(scope), checkpoint(views).number, now)

    def end(views: Connection) -> Changes:
        later = gate(views)
        scope = earlier.also_hiding(later)
        after = moment(views, scope, checkpoint(views).number, now)
        found = changes(views, scope, before, after)
        hidden, disclosed = hidden_changes(views, earlier, later, before.number, after.number)
        return replace(found, hidden=hidden, disclosed=disclosed)

    runtime.views.catch_up()
    earlier, before = runtime.views.read(start)
    result = work()
    runtime.views.catch_up()
    return result, runtime.views.read(end)


def _append_all(
    runtime: Runtime, gate: Gate, operation: Operation, drafts: Sequence[Draft]
) -> Changes:
    def append() -> None:
        pending = iter(drafts)
        while batch := list(islice(pending, _DRAFTS_PER_TRANSACTION)):
            runtime.ledger.append(operation, batch)

    return changes_during(runtime, gate, append)[1]
