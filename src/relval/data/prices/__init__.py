"""From cells to a validated history of prices."""
