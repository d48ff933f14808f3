"""All that makes a bundle's `Calibration`, from generated scans alone."""
