apiVersion: v2
name: agency
description: A mesh of narrow agents that turns a goal in plain words into a checked result.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
