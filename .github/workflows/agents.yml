# The agents release often, and a change to their hooks needs no change here to break fp.
name: Newest agents

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  agents:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      # The agents run in a network namespace of their own.
      options: --privileged
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: apt-get update -q && apt-get install -qy tmux iproute2
      - run: scripts/test-agents --latest
