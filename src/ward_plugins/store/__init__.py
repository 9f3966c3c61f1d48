"""What lives on disk: keys, ledgers, notices and document files."""
