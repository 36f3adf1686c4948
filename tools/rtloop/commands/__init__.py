"""Each module here is a subcommand: a click command named `command`, which returns its exit status.

All are imported for `--help` and for a shell's completion, so each imports what is slow inside its function.
"""
