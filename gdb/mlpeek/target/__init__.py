"""The debugged program, as every debugger supplies it."""
