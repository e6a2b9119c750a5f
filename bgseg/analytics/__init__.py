"""Motion events, line crossings, zone occupancy and trajectory statistics, from tracks. No I/O."""
