"""The reader of users' tables.

A file becomes a `Grid` of cells (`files`). Its header names the columns (`headers`), one column
dates the rows (`timeline`), and some hold the assets (`layout`). `series` makes a `Panel` of them.
"""
