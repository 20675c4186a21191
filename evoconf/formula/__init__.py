"""The formula language: text is compiled to a graph of nodes, which runs on whole batches."""
