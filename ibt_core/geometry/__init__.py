"""Geometry on plain arrays: frames, sampling, label transfer, projection and selection."""
