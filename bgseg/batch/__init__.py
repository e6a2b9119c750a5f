"""Many inputs in one command: inputs -> plan -> jobs, run locally or on a cluster -> ledger."""
