"""T5 and the BERT family, as subjects for `spareparts.heads`. Importing this is cheap."""
