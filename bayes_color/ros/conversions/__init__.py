"""Arrays and results as the messages that the nodes publish."""
