"""The one exception that users are meant to read."""


class UserError(Exception):
    """A fault the user can mend. Its message names the cause; commands print it and nothing else."""
