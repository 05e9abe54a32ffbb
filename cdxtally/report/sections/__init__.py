"""What the report's page says and shows, in one file for each of its sections."""
