"""The part of the corpus that scenarios may be written from."""
