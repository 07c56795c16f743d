"""`rules`: what a new session is told, and the user's say in it."""

from typing import Annotated

import typer

from palacelog.commands.options import InWings, Json, PalaceFolder, open_palace, wants_json
from palacelog.commands.output import notice, one_line, show, show_json
from palacelog.results import Rule

app = typer.Typer(invoke_without_command=True)

_RuleId = Annotated[str, typer.Argument(metavar="ID", help="A rule's id, or the start of it.")]
_SHOWN_ID_LENGTH = 8
_SHOWN_EVIDENCE = 3


@app.callback()
def rules(
    context: typer.Context,
    wing: InWings = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Add candidates, and what was rejected or replaced.")
    ] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """List the rules that still hold, with their evidence: those of this folder's project, or all.

    Example: palacelog rules --wing orchard --all
    """
    if context.invoked_subcommand:
        return
    found = open_palace(context, folder).rules(wing, all=everything, here=True)
    if as_json:
        show_json(found)
        return
    for rule in found:
        _show_rule(rule)
    if not found:
        notice("There are no rules yet. `palacelog rules add TEXT` declares one.")


@app.command()
def add(
    context: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The rule, as it is to be told.")],
    wing: Annotated[
        str | None,
        typer.Option("--wing", metavar="WING", help="Its project. Without one it holds in all."),
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Declare a rule.

    Example: palacelog rules add "Never edit a migration that was released." --wing orchard
    """
    _show_change(context, open_palace(context, folder).add_rule(text, wing), as_json=as_json)


@app.command()
def confirm(
    context: typer.Context, id: _RuleId, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Make a rule stand, such as a candidate or one that was rejected.

    Example: palacelog rules confirm 3f9a1c2e
    """
    _show_change(context, open_palace(context, folder).confirm_rule(id), as_json=as_json)


@app.command()
def reject(
    context: typer.Context, id: _RuleId, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Keep a rule from being told, however often it is said again.

    Example: palacelog rules reject 3f9a1c2e
    """
    _show_change(context, open_palace(context, folder).reject_rule(id), as_json=as_json)


def _show_change(context: typer.Context, rule: Rule, *, as_json: bool) -> None:
    if wants_json(context, as_json):
        show_json(rule)
    else:
        _show_rule(rule)


def _show_rule(rule: Rule) -> None:
    by = f" by {rule.replaced_by[:_SHOWN_ID_LENGTH]}" if rule.replaced_by else ""
    place = one_line(rule.wing or "every project")
    show(f"{rule.id[:_SHOWN_ID_LENGTH]}  {rule.status}{by}, in {place}: {one_line(rule.text)}")
    for said in [] if rule.kind == "note" else rule.evidence[:_SHOWN_EVIDENCE]:
        show(f"    {said.id[:_SHOWN_ID_LENGTH]}  {said.time[:10]}  {one_line(said.quote)}")
