"""Starting, confining and watching a worker process."""
