"""A user's own signals: reading them, scoring them, and measuring what they foretell."""
