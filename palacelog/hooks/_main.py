"""Installed `palacelog-hook` scripts import this name."""

from palacelog.hooks.__main__ import main

__all__ = ["main"]
