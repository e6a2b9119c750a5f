"""Frames to masks."""
