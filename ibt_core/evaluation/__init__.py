"""Scores of one scan and of a whole data set, kept results, reports and figures. Numpy only."""
