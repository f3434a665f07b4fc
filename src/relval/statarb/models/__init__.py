"""A twin and a rule as one model, and the account that it trades."""
