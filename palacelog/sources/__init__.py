"""Readers of what users bring: project files and chats."""
