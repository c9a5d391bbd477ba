"""Pixels to numbers. Nothing here decides anything, or touches a file other than its weights."""
