"""The same stages as consumer groups on Kafka, with their records in S3."""
