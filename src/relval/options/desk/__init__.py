"""What a desk does with the models: hedging, trading, and the risk of a book."""
