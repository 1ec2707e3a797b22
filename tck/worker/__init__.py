"""Worker processes, which import adoptions and run providers, and the watchdog that times their calls."""
