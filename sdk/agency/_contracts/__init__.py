"""What agents, clients and services agree on: schemas, specs, references and limits."""
