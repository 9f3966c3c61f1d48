"""What an audit found, for programs and for people."""
