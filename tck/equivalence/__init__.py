"""`tck capture` and `tck equivalence`: do providers answer your own cases alike?"""
