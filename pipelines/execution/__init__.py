"""From steps to tasks, and running those: the scheduler, executors and the cache."""
