"""One adapter per implementation, and the lowerings that they share."""
