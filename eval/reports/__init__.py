"""Scores as tables and pages, and ratings by people."""
