"""What the commands and the app's pages of every feature build on."""
