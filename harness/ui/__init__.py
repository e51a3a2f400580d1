"""`harness ui`: the second front end, over the same services and files as the commands."""
