"""From a manifest to its bundles."""
