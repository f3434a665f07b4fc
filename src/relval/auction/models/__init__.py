"""The forecasting models, and the batches that they learn from."""
