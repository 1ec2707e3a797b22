"""Prints results as text, Markdown or JSON, shows progress, and defines the options that commands share."""
