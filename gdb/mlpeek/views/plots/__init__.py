"""Heat maps and histograms: their numbers, and those as text or as a picture."""
