"""What an owner keeps private: keys, their ledgers, and backups of both."""
