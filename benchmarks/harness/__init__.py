"""What the benchmarks share: data, marked articles, cached models and a real RAG system."""
