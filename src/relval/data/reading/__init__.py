"""The one reader: any source becomes sheets of cells, and each kind of data is built from those."""
