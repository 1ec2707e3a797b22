"""Writes and reads reports. A report is an envelope and a stream of Cucumber Messages."""
