"""Is a suite any good? Its mistakes, the requirements that it cites, and the defects that it catches."""
