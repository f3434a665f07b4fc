"""Known layouts: what a vendor's columns hold, and the conventions that its numbers follow."""
