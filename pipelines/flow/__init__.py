"""Reading, checking and writing flows, and the reference of their nodes."""
