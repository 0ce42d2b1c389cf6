"""The orchestrator's database: runs' events, and the records that outlive runs."""
