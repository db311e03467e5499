"""Belvedere beside its peers."""
