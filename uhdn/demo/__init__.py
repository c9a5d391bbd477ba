"""A small rendered shoot that shows every stage at work."""
