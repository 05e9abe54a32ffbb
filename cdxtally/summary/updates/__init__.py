"""cdx-summarize --update: a summary that grows by batches, and the ledger that knows them."""
