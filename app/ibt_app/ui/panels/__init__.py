"""Panels that show state and emit what the user asks for."""
