"""The objects that readers produce, stages annotate and writers store."""
