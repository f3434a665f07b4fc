"""What fills, and what it costs: the market as the kernel sees it, and the kernel."""
