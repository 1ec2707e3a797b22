"""`tck compare`: how two reports differ. `tck equivalence` shares its findings, its rule and its allow list."""
