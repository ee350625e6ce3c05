"""What a run will take in time, memory and disk, said before it starts."""
