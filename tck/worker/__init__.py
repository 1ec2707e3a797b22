"""The processes in which adoptions are imported and providers run, and the watchdog that limits their calls."""
