"""One module for each kind of job. Importing a module registers its handlers."""
