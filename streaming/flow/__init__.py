"""Several jobs as one: named steps that read each other's output, on one pool of workers."""
