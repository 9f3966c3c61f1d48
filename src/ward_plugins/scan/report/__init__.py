"""What a scan found, for programs and for people."""
