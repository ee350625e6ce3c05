"""From executed notebooks and the book's prose to a site that can be read and cited."""
