"""A saved model, fed one tick at a time."""
