"""Corpora: the registry, downloads, reading text, subwords and the toy language."""
