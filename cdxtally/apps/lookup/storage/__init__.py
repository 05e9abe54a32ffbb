"""The store on disk: its rows, its files, and how they are built."""
