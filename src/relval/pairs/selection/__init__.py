"""How pairs are chosen: the formation window, clusters and cointegration."""
