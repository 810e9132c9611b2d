"""`/bless`: parse the command, approve it, and commit the reviewed files."""
