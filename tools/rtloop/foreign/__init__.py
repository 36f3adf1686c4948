"""Reads the tables that other programs store, for `rtloop import`: a module for each format and its library."""
