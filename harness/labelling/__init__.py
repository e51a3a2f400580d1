"""People's labels, and the judge measured against them."""
