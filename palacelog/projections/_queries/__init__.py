"""Reading drawers."""
