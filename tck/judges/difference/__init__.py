"""How two providers differ. Reports and captures go through one rule, one kind of finding and one allow list."""
