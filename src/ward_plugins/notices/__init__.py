"""What owners publish for providers, and how a provider comes by it."""
