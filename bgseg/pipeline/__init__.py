"""The recipe, the one wiring of its stages, and the loop that runs them."""
