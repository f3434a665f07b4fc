"""From cells to validated option quotes."""
