apiVersion: v2
name: assay
description: Rewards and verifiers for reinforcement learning on language models
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
