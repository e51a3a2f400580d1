"""Works out what a command is asked to do, and holds what it works with."""
