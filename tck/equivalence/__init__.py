"""`tck capture` and `tck equivalence`: checks that providers give the same answers to a user's own cases."""
