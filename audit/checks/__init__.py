"""One file for each check. `battery` lists them; `mechanism` runs them."""
