"""The YAML spec: its schema and its loader."""
