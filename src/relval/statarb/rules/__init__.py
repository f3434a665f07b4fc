"""Rules: from stocks and their twins to the weights that are wanted."""
