"""Speed measurements. docs/performance.md holds their results."""
