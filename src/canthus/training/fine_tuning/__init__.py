"""Adapt a bundle to a laboratory's own scans and landmarks."""
