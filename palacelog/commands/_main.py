"""Installed `palacelog` scripts import this name."""

from palacelog.commands.app import main

__all__ = ["main"]
