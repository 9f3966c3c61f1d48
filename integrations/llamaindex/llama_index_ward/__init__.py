"""Ward for LlamaIndex."""
