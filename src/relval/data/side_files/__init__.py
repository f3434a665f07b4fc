"""Small files beside the main one: holdings, sectors, weights and lists of assets."""
