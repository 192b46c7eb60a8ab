"""`grade generate`: the handout, the notebook and the files of each platform."""
