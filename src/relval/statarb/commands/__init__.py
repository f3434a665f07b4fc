"""The commands other than ``run``, one module for each."""
