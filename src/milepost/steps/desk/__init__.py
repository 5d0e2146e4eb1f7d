"""The desk: the shell and file tools, and what they keep in the model's sight in place of a transcript."""
