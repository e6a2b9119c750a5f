"""The page on which settings are tried."""
