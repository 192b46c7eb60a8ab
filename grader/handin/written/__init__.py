"""A hand-in's written answers: `finding` puts them together from what `signs`, `cells` and `figures` make of it."""
