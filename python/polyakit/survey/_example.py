"""A small real table to try things on."""

from pathlib import Path

import pandas as pd


def example_voters() -> pd.DataFrame:
    """944 respondents to the 1996 American National Election Study, to treat as a population.

    The columns are `party`, `age`, `education`, `tv_news` (days a week) and `vote` (Clinton or Dole).
    The data are the American National Election Studies' (electionstudies.org), taken from the extract that
    statsmodels ships as `anes96` and marks as public domain. Independents who lean to a party count with it.
    """
    return pd.read_csv(Path(__file__).with_name("voters.csv"))
