"""Level 3: one controller, with a process for each chip and each sub-worker."""
