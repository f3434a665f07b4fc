"""What every trading study reports: measures, the verdict, figures and tables."""
