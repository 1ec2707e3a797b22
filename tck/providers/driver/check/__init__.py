"""`tck driver check`: does a driver keep the protocol?"""
