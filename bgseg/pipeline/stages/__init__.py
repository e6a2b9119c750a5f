"""Each stage has `process` for a frame and `flush` for the end, and returns its results."""
