"""bgseg for Python. Each function is one of the commands, without its outputs."""
