"""A palace's folder, settings and model: all that is known before its files are opened."""

import os
from collections.abc import Callable
from typing import NamedTuple

from palacelog.layout import Layout
from palacelog.models.choice import ModelChoice, choose_model
from palacelog.settings import Settings, home, load_settings, palace_folder


class Config(NamedTuple):
    layout: Layout
    settings: Settings
    model: ModelChoice
    notify: Callable[[str], None]

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None, notify: Callable[[str], None]) -> "Config":
        settings = load_settings()
        layout = Layout(palace_folder(settings, path))
        return cls(layout, settings, choose_model(settings.embedding_model, home()), notify)
