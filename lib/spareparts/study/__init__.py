"""Running chapters: parameters, profiles, the store, executors and the site."""
