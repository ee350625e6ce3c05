"""Running chapters: parameters, profiles, the store, planning, executors and the site."""
