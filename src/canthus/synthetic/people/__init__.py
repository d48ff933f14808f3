"""Heads: the models that they are drawn from, and how they vary between people and between occasions."""
