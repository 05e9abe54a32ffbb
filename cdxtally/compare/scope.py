"""Older names for the shared filters."""

from cdxtally.captures.filters import NO_FILTERS, Filters
from cdxtally.cli.filter_flags import filters_from

Scope = Filters
EVERYTHING = NO_FILTERS
scope_from = filters_from
