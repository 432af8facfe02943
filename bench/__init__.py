"""Times Redshank beside its peers on published architectures. Run it with `make bench`."""
