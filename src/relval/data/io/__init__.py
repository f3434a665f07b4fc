"""From bytes to cells: files, encodings, headers, dates and numbers."""
