"""A small RAG system without a model: TF-IDF retrieval, and an answer made of what it found."""

from sklearn.feature_extraction.text import TfidfVectorizer


def retrieval_app(texts):
    """A `str -> str` function, to put behind `support.server.serve`."""
    chunks = [chunk for text in texts for chunk in text.split("\n\n") if chunk.strip()]
    vectorizer = TfidfVectorizer(stop_words="english", sublinear_tf=True)
    index = vectorizer.fit_transform(chunks)

    def answer(question):
        similarity = (index @ vectorizer.transform([question]).T).toarray()
        return f"According to my sources: {chunks[similarity.argmax()]}"

    return answer
