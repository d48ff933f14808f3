"""Results as JSON, pictures and pages."""
