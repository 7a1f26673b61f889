"""Stress tests: samples under conditions, such as one asset falling by 20%, and what they show."""
