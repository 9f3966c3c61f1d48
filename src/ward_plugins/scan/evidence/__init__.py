"""What a scan tests for."""
