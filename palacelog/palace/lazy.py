"""The modules that a palace imports on first use: `lazy.mine` is `palacelog.ingest.mine`.

Most of them load SQLAlchemy, numpy or the chat readers, which take far longer to import than a
save, or a search through the worker, takes to run.

`checks` and `warning` are the one place where an import points up. The checks know every part, the
hosts' files included, and `status`, Health and a session's start must say what `doctor` says.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

MODULES = {
    "backups": "palacelog.backup.create",
    "export": "palacelog.backup.export",
    "maintenance": "palacelog.backup.maintenance",
    "restore": "palacelog.backup.restore",
    "checks": "palacelog.doctor.checks",
    "warning": "palacelog.doctor.warning",
    "feeds": "palacelog.feeds.job",
    "backfill": "palacelog.ingest.backfill",
    "imports": "palacelog.ingest.imports",
    "mine": "palacelog.ingest.mine",
    "proposals": "palacelog.ingest.proposals",
    "split": "palacelog.ingest.split",
    "sync": "palacelog.ingest.sync",
    "transcripts": "palacelog.ingest.transcripts",
    "database": "palacelog.ledger.database",
    "remotes": "palacelog.replication.remotes",
    "access": "palacelog.services.access",
    "browse": "palacelog.services.browse",
    "edits": "palacelog.services.edits",
    "gate_in": "palacelog.services.gate_in",
    "gate_out": "palacelog.services.gate_out",
    "graph": "palacelog.services.graph",
    "history": "palacelog.services.history",
    "indexes": "palacelog.services.indexes",
    "notes": "palacelog.services.notes",
    "paused_turns": "palacelog.services.paused_turns",
    "projects": "palacelog.services.projects",
    "purge": "palacelog.services.purge",
    "rules": "palacelog.services.rules",
    "runtime": "palacelog.services.runtime",
    "search": "palacelog.services.search",
    "sessions": "palacelog.services.sessions",
    "sites": "palacelog.services.sites",
    "supersede": "palacelog.services.supersede",
    "why": "palacelog.services.why",
    "worker_process": "palacelog.services.worker_process",
    "handoff": "palacelog.summaries.handoff",
    "summaries": "palacelog.summaries.job",
    "wing_config": "palacelog.wing_config",
}

if TYPE_CHECKING:  # The same modules, for mypy, editors and import-linter.
    from palacelog import wing_config
    from palacelog.backup import create as backups
    from palacelog.backup import export, maintenance, restore
    from palacelog.doctor import checks, warning
    from palacelog.feeds import job as feeds
    from palacelog.ingest import backfill, imports, mine, proposals, split, sync, transcripts
    from palacelog.ledger import database
    from palacelog.replication import remotes
    from palacelog.services import (
        access,
        browse,
        edits,
        gate_in,
        gate_out,
        graph,
        history,
        indexes,
        notes,
        paused_turns,
        projects,
        purge,
        rules,
        runtime,
        search,
        sessions,
        sites,
        supersede,
        why,
        worker_process,
    )
    from palacelog.summaries import handoff
    from palacelog.summaries import job as summaries
else:

    def __getattr__(name: str) -> ModuleType:
        if name not in MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(MODULES[name])
