"""Times inference engines side by side, for `redshank bench` and the repository's suites."""
