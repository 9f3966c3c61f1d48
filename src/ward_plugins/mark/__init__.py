"""Marking documents before they are published."""
