"""Several recipes side by side, and their report."""
