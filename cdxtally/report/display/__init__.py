"""How figures are shown, whatever they count: units, words, tables, charts and the page.

Only `page` needs the extra `report`.
"""
