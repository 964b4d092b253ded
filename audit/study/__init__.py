"""From a plan and its files to the rows in scope, and to models that are ready to fit."""
