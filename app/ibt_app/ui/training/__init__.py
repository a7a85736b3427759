"""Training from the window: the Train dialog, the queue of jobs, and the pieces of the Training dock."""
