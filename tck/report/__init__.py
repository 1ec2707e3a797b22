"""A report is an envelope and a stream of Cucumber Messages. This folder writes both, and reads them into a Report."""
