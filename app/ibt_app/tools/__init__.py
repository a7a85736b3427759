"""Mouse gestures in the 3D view, one per file."""
