"""The teaching page: a server, the data set that it edits, and the models that follow it."""
