"""The formats that several parts of the kit store or send. One that a single part uses is defined in that part."""
