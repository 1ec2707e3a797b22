"""Reads flagd's targeting rules: which branch a context reaches, and which contexts reach every branch."""
