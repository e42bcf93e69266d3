"""The trainer, and one task for each part that it trains."""
