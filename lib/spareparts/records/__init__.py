"""What can be asked for (specs), and what is kept of the answer (records)."""
