"""Verdicts and reports as text, Markdown, HTML and the rest. Decides nothing."""
