"""Makes the readers: `prepare` cuts the data into pieces, `recipe` trains, and `fit` scales the result."""
