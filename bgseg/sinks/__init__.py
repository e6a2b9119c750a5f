"""What is written from the findings, and reserving its paths before any work."""
