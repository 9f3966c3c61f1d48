"""The papers' marker: a language model rewrites under a bias toward green tokens."""
