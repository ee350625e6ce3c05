"""Each chapter's parameters, and the specs that they stand for."""
