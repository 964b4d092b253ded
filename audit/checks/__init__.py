"""One file for each check. `battery` lists them; `framework` runs them."""
