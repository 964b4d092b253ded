"""Only reads a panel and fits it, with errors clustered by worker: with_pyfixest.py DATA FORMULA..."""

import sys

import pandas as pd
import pyfixest


def main(path, *formulas):
    table = pd.read_csv(path, engine="pyarrow")
    for formula in formulas:
        print(pyfixest.feols(formula, table, vcov={"CRV1": "worker"}).tidy())


if __name__ == "__main__":
    main(*sys.argv[1:])
