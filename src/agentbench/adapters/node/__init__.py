"""The `node` adapter, and the code that every Node.js driver shares."""
