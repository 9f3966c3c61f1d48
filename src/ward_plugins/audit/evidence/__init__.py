"""The signed record of an audit, and checking it."""
