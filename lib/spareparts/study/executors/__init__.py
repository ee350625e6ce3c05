"""Computing records: a job for each, and the processes or Slurm nodes that run them."""
