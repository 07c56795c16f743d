"""The one line that tells a new session of a problem."""

from contextlib import closing, suppress
from pathlib import Path

from palacelog.doctor import quick
from palacelog.doctor.findings import CheckContext, recorded_checks, run
from palacelog.errors import WorkerSuspended, one_line
from palacelog.layout import Layout
from palacelog.suspension import refuse_if_suspended

_PROJECT_CONFIGS = (
    ".mcp.json",
    ".gemini/settings.json",
    ".cursor/mcp.json",
    ".agents/mcp_config.json",
)


def at_start(root: Path, project: Path | None, host: str) -> str:
    """Empty when all is well.

    The quick checks always run. A slow one runs only when there is a reason to suspect it, such as
    a problem at its last run. So a sound palace pays for none, and what was mended is not reported.
    """
    with closing(CheckContext(str(root), project, "start", host=host)) as context:
        found = (finding for check in quick.CHECKS.values() for finding in run(check, context))
        messages = [finding.message for finding in found if finding.level == "problem"]
        suspects = recorded_checks(context.layout)
        if project and _may_name_a_palace(project):
            suspects.add("overrides")
        if _is_worker_suspended(context.layout):
            suspects.add("worker")
        if suspects and not messages:
            from palacelog.doctor.checks import run_checks

            confirmed = run_checks(context, suspects)
            messages = [finding.message for _, finding in confirmed if finding.level == "problem"]
    if not messages:
        return ""
    return f"palacelog has a problem: {one_line(messages[0])}. Run `palacelog doctor`."


def _is_worker_suspended(layout: Layout) -> bool:
    try:
        if layout.worker_address.exists():
            refuse_if_suspended(layout)
    except WorkerSuspended:
        return True
    return False


def _may_name_a_palace(project: Path) -> bool:
    for name in _PROJECT_CONFIGS:
        with suppress(OSError):  # It is the host's file, and the host says what is wrong with it.
            content = (project / name).read_bytes()
            if b"--palace" in content or b"PALACELOG_" in content:
                return True
    return False
