"""A hand-in's written answers: `composing` puts them together from what `signs`, `cells` and `figures` find."""
