"""`config show`, `get`, `set`, `unset` and `check`."""

import json
from typing import Annotated

import typer

from palacelog import settings_edit as settings
from palacelog.commands.options import Json, PalaceFolder, open_palace, wants_json
from palacelog.commands.output import notice, one_line, show, show_json, show_table
from palacelog.settings import config_path

app = typer.Typer()

Key = Annotated[str, typer.Argument(metavar="KEY", help="A setting, such as language.")]


@app.callback(invoke_without_command=True)
def config(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Show, change and check the settings.

    Example: palacelog config set language pl
    """
    if context.invoked_subcommand is None:
        show_all(context, as_json)


@app.command("show")
def show_all(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Print every setting, with its default where the file states none.

    Example: palacelog config show --json
    """
    values = settings.current_settings()
    if wants_json(context, as_json):
        show_json(values)
    else:
        notice(f"Settings file: {config_path()}")
        show_table((key, _text(value)) for key, value in values.items())


@app.command()
def get(
    context: typer.Context, key: Key, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Print one setting.

    Example: palacelog config get embedding_model
    """
    value = settings.current_setting(key)
    if wants_json(context, as_json):
        show_json(value)
    else:
        show(one_line(_text(value)))


@app.command("set", context_settings={"ignore_unknown_options": True})  # A value can be -1.
def set_value(
    context: typer.Context,
    key: Key,
    value: Annotated[
        str, typer.Argument(metavar="VALUE", help="The value. A list is one,two or JSON.")
    ],
    folder: PalaceFolder = None,
) -> None:
    """Check a value, then store it.

    Example: palacelog config set context_tokens 600
    """
    show(one_line(f"{key} is {_text(settings.set_setting(key, value))}"))
    _after_change(context, key, folder)


@app.command()
def unset(context: typer.Context, key: Key, folder: PalaceFolder = None) -> None:
    """Remove a setting from the file, so that its default holds.

    Example: palacelog config unset context_tokens
    """
    show(one_line(f"{key} is removed" if settings.unset_setting(key) else f"{key} was not set"))
    _after_change(context, key, folder)


@app.command()
def check(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Check config.json, the model's name, wing_config.json and the agent files.

    Example: palacelog config check
    """
    problems = settings.all_problems()
    if wants_json(context, as_json):
        show_json({"ok": not problems, "problems": problems})
    else:
        for line in problems or ["The settings are in order."]:
            show(one_line(line))
    if problems:
        raise typer.Exit(1)


def _after_change(context: typer.Context, key: str, folder: str | None) -> None:
    problems = settings.config_problems()
    for problem in problems:
        notice(f"Still wrong: {problem}")
    if key == "feeds" and not problems:
        open_palace(
            context, folder
        ).feeds()  # Starts a new feed's cursor, and drops a removed one's.


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
