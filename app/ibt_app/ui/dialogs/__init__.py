"""Modal dialogs, kept for decisions."""
