"""Only reads a loan book and fits it, with robust errors: with_glum.py DATA FAMILY FORMULA..."""

import sys

import glum
import pandas as pd


def main(path, family, *formulas):
    table = pd.read_csv(path, engine="pyarrow")
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].astype("category")
    for formula in formulas:
        fit = glum.GeneralizedLinearRegressor(alpha=0, drop_first=True, family=family, formula=formula)
        fit.fit(table, store_covariance_matrix=True)
        print(fit.std_errors())


if __name__ == "__main__":
    main(*sys.argv[1:])
