"""Graph formats, collections of graphs, and metric spaces."""
