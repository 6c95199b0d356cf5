"""The compiled engine. Nothing here is public; docs/architecture.md describes it."""
