"""What users would pick instead. These run in their own environment, without our packages."""
