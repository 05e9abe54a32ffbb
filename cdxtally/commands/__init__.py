"""One file for each core command, and the flags that several share. argparse stops here."""
