"""The ledger: every original, option, draw and audit of one key."""
