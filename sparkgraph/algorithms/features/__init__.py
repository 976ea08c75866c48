"""Features and recommendations: walks, embeddings, and what is near each vertex."""
