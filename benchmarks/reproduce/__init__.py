"""The studies behind docs/results.md. Each keeps finished fits under results/ and resumes."""
