"""Spec in, measurement out: one module for each kind of record."""
