"""Sizes past which an audit is refused, each well above real use; and the bounds on a fit's work."""

SPECIFICATIONS = 100
FORMULA_CHARACTERS = 100_000
FORMULA_DEPTH = 40
TERMS = 2_000
EXPANSION_STEPS = 2_000_000
DESIGN_COLUMNS = 2_000
SHARED_COLUMNS = 3_000
LEVELS = 1_500
BASIS_COLUMNS = 50
FREQUENCY_ROWS = 50_000_000  # that a table of counts stands for
MAGNITUDE = 1e100
LABEL_CHARACTERS = 1_000  # of a level that gets a coefficient, or of a column's name
EMPTY_SHEET_CELLS = 5_000_000  # within the range that a sheet's cells span
UNPACKED_BYTES = 20 * 10**9  # of the table in an archive

ITERATIONS = 100  # of one fit
# Above this, refits of a generalised linear model take one Newton step from the full fit.
EXACT_REFIT_ROWS = 10_000


# Above this, time is spent to save memory: columns are packed, and one model's residuals are held at a time.
FRUGAL_ROWS = 3_000_000
