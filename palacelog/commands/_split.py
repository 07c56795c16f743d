"""`split`."""

from collections import Counter
from itertools import groupby
from typing import Annotated

import typer

from palacelog._results.setting_up import SplitReport
from palacelog.commands._options import Json, PalaceFolder, opened
from palacelog.commands._output import counted, notice, one_line, show, show_json


def split(
    context: typer.Context,
    path: Annotated[
        str, typer.Argument(metavar="FILE|DIR", help="A file of transcripts, or a folder of them.")
    ],
    output: Annotated[
        str | None,
        typer.Option("--output-dir", metavar="DIR", help="Write here, not beside the original."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be written, and write nothing.")
    ] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Cut concatenated transcripts into one file for each conversation. The original stays.

    Example: palacelog split all-chats.txt --output-dir chats --dry-run
    """
    report = opened(context, folder).split(path, output, dry_run=dry_run)
    failures = [skip for skip in report.skipped if skip.failed]
    for skip in failures:
        notice(f"{skip.path}: {skip.reason}")
    if as_json:
        show_json(report)
    else:
        _show_report(report)
    if failures and not report.pieces:
        raise typer.Exit(1)


def _show_report(report: SplitReport) -> None:
    for source, group in groupby(report.pieces, lambda piece: piece.source):
        pieces = list(group)
        show(one_line(f"{source} holds {counted(len(pieces), 'conversation')}:"))
        for piece in pieces:
            size = "not readable" if piece.messages is None else counted(piece.messages, "message")
            show(one_line(f"  {piece.path} ({size}{'' if piece.new else ', already there'})"))
    for reason, count in Counter(skip.reason for skip in report.skipped if not skip.failed).items():
        show(one_line(f"Left as it is, {reason}: {counted(count, 'file')}"))
    written = counted(sum(piece.new for piece in report.pieces), "file")
    show(f"{'Would write' if report.dry_run else 'Wrote'} {written}.")
