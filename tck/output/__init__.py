"""One document model, printed as text, Markdown or JSON; progress; the options that commands share."""
