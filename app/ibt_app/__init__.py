"""The IBT Studio window."""
