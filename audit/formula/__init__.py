"""From a formula's text to blocks of its design. Formulas are interpreted here, never run as Python."""
