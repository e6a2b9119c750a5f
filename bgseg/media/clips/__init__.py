"""Event clips, as MP4 files that browsers play."""
