"""Registering palacelog with assistants, and taking it out again."""
