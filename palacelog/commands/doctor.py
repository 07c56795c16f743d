"""`doctor`. Its checks load the database libraries, so it shares a module with no other command."""

from typing import Annotated

import typer

from palacelog.commands.options import Json, PalaceFolder, palace_folder
from palacelog.commands.output import one_line, show, show_json
from palacelog.doctor.checks import Report, examine
from palacelog.text.labels import counted

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


def doctor(
    context: typer.Context,
    fix: Annotated[bool, typer.Option("--fix", help="Apply the fixes that are safe.")] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Check the palace, the worker and the assistants' settings, and say how to fix them.

    Example: palacelog doctor --fix
    """
    report = examine(palace_folder(context, folder), fix=fix)
    if as_json:
        show_json(report)
    else:
        _show(report)
    if not report.ok:
        raise typer.Exit(1)


def _show(report: Report) -> None:
    for message in report.fixed:
        show(one_line(f"Fixed: {message}"))
    width = max(len(finding.check) for finding in report.findings)
    for finding in report.findings:
        level = typer.style(f"{finding.level:<7}", fg=_COLOURS[finding.level])
        show(f"{level}  {finding.check:<{width}}  {one_line(finding.message)}")
        if finding.fix:
            show(f"{'':<{width + 9}}  -> {one_line(finding.fix)}")
    problems = sum(finding.level == "problem" for finding in report.findings)
    fixable = sum(finding.fixable for finding in report.findings)
    offer = (
        f" `palacelog doctor --fix` deals with {counted(fixable, 'finding')}." if fixable else ""
    )
    show(f"\n{counted(problems, 'problem') if problems else 'No problems'}.{offer}")
