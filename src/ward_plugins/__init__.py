"""Prove that a RAG system uses your documents, or find opted-out ones in your index."""
