"""`tck compare`: finds how two reports differ. `tck equivalence` shares its findings and its allow list."""
