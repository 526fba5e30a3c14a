"""What a posterior says: recommendations, summaries and diagnostics."""
