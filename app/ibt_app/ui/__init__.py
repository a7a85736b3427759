"""The window: its actions, modes, panels and dialogs."""
