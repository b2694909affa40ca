"""The workspace in the browser: a view of one flow's file, which stays the one source of truth."""
