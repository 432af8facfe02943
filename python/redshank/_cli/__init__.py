"""The `redshank` command line."""
