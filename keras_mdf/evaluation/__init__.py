"""Scoring maps against masks, and reporting the result."""
