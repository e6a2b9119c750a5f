"""The multi-object, arena and single-object trackers. No I/O."""
