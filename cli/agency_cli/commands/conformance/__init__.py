"""`conformance`: holds an executor in any language to the contract."""
