"""A dataset on disk: its schemas, its cache and its commits."""
