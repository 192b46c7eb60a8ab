"""Every format that is stored or sent between processes, with its migrations."""
