"""Tables to tables: every keep-or-drop decision. Nothing here reads a pixel or a file."""
