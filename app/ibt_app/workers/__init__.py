"""Worker threads, the child processes that they own, and the tasks that run there."""
