"""report.html: one file that holds a report's data and the program that shows it."""
