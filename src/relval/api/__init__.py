"""What works across the studies."""
