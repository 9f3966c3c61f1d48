"""Ward for LangChain."""
