"""`tck show -o FOLDER/`: a static site that follows providers from release to release."""
