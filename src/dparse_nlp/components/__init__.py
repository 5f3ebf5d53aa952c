"""What a component is: all that the tasks and the pipeline know of each other."""
