"""The one way in which users' files are read and written."""
