"""The forms that captures come in, one file each."""
