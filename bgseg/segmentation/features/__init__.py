"""Per-pixel descriptions of a frame, shared by the methods. Nothing here does I/O."""
