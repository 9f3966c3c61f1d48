"""Marking a site while it is built: a plugin for MkDocs and an extension for Sphinx."""
