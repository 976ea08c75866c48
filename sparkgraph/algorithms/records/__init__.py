"""Entity resolution: from records to clusters, their quality, and their changes over time."""
