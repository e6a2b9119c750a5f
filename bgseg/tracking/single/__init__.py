"""Following one chosen object, with no masks."""
