"""`doctor`."""

from typing import TYPE_CHECKING, Annotated

import typer

from palacelog.commands._install import named_folder
from palacelog.commands._options import Json, PalaceFolder
from palacelog.commands._output import counted, one_line, show, show_json

if TYPE_CHECKING:
    from palacelog.hooks._doctor.examining import Report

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
    from palacelog.hooks._doctor.examining import examine

    report = examine(named_folder(context), fix=fix)
    if as_json:
        show_json(report)
    else:
        _show(report)
    if not report.ok:
        raise typer.Exit(1)


def _show(report: "Report") -> None:
    for message in report.fixed:
        show(one_line(f"Fixed: {message}"))
    width = max(len(one.check) for one in report.findings)
    for one in report.findings:
        level = typer.style(f"{one.level:<7}", fg=_COLOURS[one.level])
        show(f"{level}  {one.check:<{width}}  {one_line(one.message)}")
        if one.fix:
            show(f"{'':<{width + 9}}  -> {one_line(one.fix)}")
    problems = sum(one.level == "problem" for one in report.findings)
    fixable = sum(one.fixable for one in report.findings)
    offer = (
        f" `palacelog doctor --fix` deals with {counted(fixable, 'finding')}." if fixable else ""
    )
    show(f"\n{counted(problems, 'problem') if problems else 'No problems'}.{offer}")
