"""Drawn scenes, and the command that makes the weights of the network in `adaptive`."""
