"""How a chosen pair is hedged, forecast and traded."""
