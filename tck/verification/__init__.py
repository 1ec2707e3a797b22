"""`tck verify`: is a report whole, consistent, and borne out by its own evidence?"""
