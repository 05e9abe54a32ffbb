"""HTTP and S3, with their retries and guards."""
