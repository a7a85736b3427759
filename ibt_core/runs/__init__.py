"""Training runs without torch: their settings, the data found, the plan, and run folders."""
